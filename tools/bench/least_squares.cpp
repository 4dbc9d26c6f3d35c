#include "tools/bench/least_squares.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace netweave {
namespace {

using Vector = LeastSquares::Vector;

constexpr double kOutlier = 0.1;
constexpr double kPull = 1e-5;  // towards the origin
// Wide enough to step over the jitter that packets' timing gives.
constexpr double kProbe = 0.03;
constexpr double kLongestStep = 1;
constexpr int kMostSteps = 15;
constexpr auto kDampings = std::to_array({1e-4, 1e-2, 1e-1, 1.0});
constexpr auto kLeaps = std::to_array({-0.4, -0.15, 0.15, 0.4});

double cost_of(const Vector& point, const Vector& residuals) {
  double cost = 0;
  for (const double residual : residuals) {
    const double size = std::abs(residual);
    cost += size <= kOutlier ? size * size : kOutlier * ((2 * size) - kOutlier);
  }
  for (const double coordinate : point) cost += kPull * coordinate * coordinate;
  return cost;
}

// Of the residuals along one coordinate; zeros where it cannot move either way.
Vector slopes_along(const LeastSquares& problem, const Vector& point, const Vector& residuals,
                    std::size_t coordinate) {
  Vector slopes(residuals.size());
  for (const double probe : {kProbe, -kProbe}) {
    Vector moved = point;
    moved[coordinate] += probe;
    const std::optional<Vector> there = problem.residuals(moved);
    if (!there) continue;
    for (std::size_t row = 0; row < slopes.size(); ++row)
      slopes[row] = ((*there)[row] - residuals[row]) / probe;
    break;
  }
  return slopes;
}

double weight_of(double residual) { return 1 / std::max(1.0, std::abs(residual) / kOutlier); }

// Solves the damped normal equations for one right-hand side, by Gauss-Jordan elimination. They are
// positive definite, so it needs no pivots.
Vector solve_normal(const Vector& residuals, const std::vector<Vector>& slopes, double damping,
                    Vector side) {
  const std::size_t size = slopes.size();
  std::vector<Vector> normal(size, Vector(size));
  for (std::size_t one = 0; one < size; ++one) {
    normal[one][one] = damping + kPull;
    for (std::size_t row = 0; row < residuals.size(); ++row) {
      for (std::size_t other = 0; other < size; ++other)
        normal[one][other] += weight_of(residuals[row]) * slopes[one][row] * slopes[other][row];
    }
  }
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t one = 0; one < size; ++one) {
      if (one == pivot) continue;
      const double factor = normal[one][pivot] / normal[pivot][pivot];
      for (std::size_t other = pivot; other < size; ++other)
        normal[one][other] -= factor * normal[pivot][other];
      side[one] -= factor * side[pivot];
    }
  }
  for (std::size_t one = 0; one < size; ++one) side[one] /= normal[one][one];
  return side;
}

Vector next_point(const Vector& point, const Vector& residuals, const std::vector<Vector>& slopes,
                  double damping) {
  Vector downhill(point.size());
  for (std::size_t one = 0; one < point.size(); ++one) {
    downhill[one] = -kPull * point[one];
    for (std::size_t row = 0; row < residuals.size(); ++row)
      downhill[one] -= weight_of(residuals[row]) * slopes[one][row] * residuals[row];
  }
  const Vector step = solve_normal(residuals, slopes, damping, std::move(downhill));
  double longest = kLongestStep;
  for (const double length : step) longest = std::max(longest, std::abs(length));
  Vector next = point;
  for (std::size_t one = 0; one < point.size(); ++one)
    next[one] += step[one] * kLongestStep / longest;
  return next;
}

// Whether a change of 30% shows as 1% RMS in the residuals, however the others make up for it.
bool is_determined(std::size_t coordinate, const Vector& residuals,
                   const std::vector<Vector>& slopes) {
  Vector unit(slopes.size());
  unit[coordinate] = 1;
  const double variance = solve_normal(residuals, slopes, 0, std::move(unit))[coordinate];
  return 0.01 * std::sqrt(variance * static_cast<double>(residuals.size())) < 0.3;
}

class Search {
 public:
  Search(const LeastSquares& problem, std::size_t dimensions)
      : best{Vector(dimensions), std::vector<bool>(dimensions), std::vector<bool>(dimensions)},
        at_best(problem.residuals(best.point).value()),
        problem_(problem) {}

  [[nodiscard]] double cost() const { return cost_of(best.point, at_best); }

  void descend() {
    std::vector<Vector> slopes;
    for (std::size_t each = 0; each < best.point.size(); ++each) {
      slopes.push_back(slopes_along(problem_, best.point, at_best, each));
      if (std::ranges::any_of(slopes.back(), [](double slope) { return slope != 0; }))
        best.has_effect[each] = true;
    }
    for (std::size_t each = 0; each < slopes.size(); ++each)
      best.is_determined[each] = is_determined(each, at_best, slopes);
    for (const double damping : kDampings) {
      if (move_to(next_point(best.point, at_best, slopes, damping))) return;
    }
  }

  // Slopes lead no further than the next cliff, as where the tuner changes its choice.
  void leap() {
    for (std::size_t each = 0; each < best.point.size(); ++each) {
      const Vector from = best.point;
      for (const double length : kLeaps) {
        Vector point = from;
        point[each] += length;
        if (best.has_effect[each]) move_to(std::move(point));
      }
    }
  }

  LeastSquares::Solution best;
  Vector at_best;

 private:
  // Only if it is better.
  bool move_to(Vector point) {
    std::optional<Vector> there = problem_.residuals(point);
    if (!there || cost_of(point, *there) >= cost()) return false;
    best.point = std::move(point);
    at_best = std::move(*there);
    return true;
  }

  const LeastSquares& problem_;
};

}  // namespace

LeastSquares::Solution LeastSquares::solve(std::size_t dimensions) const {
  Search search(*this, dimensions);
  for (int step = 1; step <= kMostSteps; ++step) {
    const double enough = 0.98 * search.cost();
    search.descend();
    if (search.cost() >= enough) search.leap();
    on_step(step, search.at_best);
    if (search.cost() >= enough) break;
  }
  return search.best;
}

}  // namespace netweave
