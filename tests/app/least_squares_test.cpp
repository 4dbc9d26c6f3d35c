#include "tools/bench/least_squares.hpp"

#include <cmath>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace netweave::test {
namespace {

using Vector = LeastSquares::Vector;

LeastSquares::Solution solve(std::size_t dimensions,
                             std::function<std::optional<Vector>(const Vector&)> residuals) {
  return LeastSquares{std::move(residuals), [](int, const Vector&) {}}.solve(dimensions);
}

}  // namespace

TEST_CASE("least squares recovers the latency and the cost of a byte that made the times") {
  const double latency = GENERATE(0.05, 1.9, 30.0);
  const double per_byte = GENERATE(0.1, 1.0, 8.0);
  const auto fit = solve(2, [&](const Vector& point) {
    Vector residuals;
    for (const double bytes : {1e-3, 1e-1, 1.0, 1e1, 1e3, 1e4}) {
      const double time = std::exp(point[0]) + (std::exp(point[1]) * bytes);
      residuals.push_back(std::log(time / (latency + (per_byte * bytes))));
    }
    return residuals;
  });
  CHECK(std::exp(fit.point[0]) == Approx(latency).epsilon(0.002));
  CHECK(std::exp(fit.point[1]) == Approx(per_byte).epsilon(0.002));
  CHECK(fit.is_determined == std::vector{true, true});
}

TEST_CASE("an outlier pulls a least-squares fit no harder than a residual of 10%") {
  const auto fit = solve(1, [](const Vector& point) {
    Vector residuals(10, point[0] - 0.5);
    residuals.push_back(point[0] - 3);
    return residuals;
  });
  // The ten balance its pull of 0.1 at 0.01 each. The plain mean would be 0.727.
  CHECK(fit.point[0] == Approx(0.51).margin(0.002));
}

TEST_CASE("least squares splits a change between twins, and leaves an idle coordinate alone") {
  const auto fit = solve(
      4, [](const Vector& point) { return Vector{point[1] + point[2] - 0.6, point[3] + 0.2}; });
  CHECK(fit.point[0] == 0);
  CHECK(fit.point[1] == Approx(0.3).margin(1e-3));
  CHECK(fit.point[2] == Approx(0.3).margin(1e-3));
  CHECK(fit.has_effect == std::vector{false, true, true, true});
  CHECK(fit.is_determined == std::vector{false, false, false, true});
}

TEST_CASE("a coordinate is determined when 30% of it shows as 1% in the residuals") {
  const double slope = GENERATE(0.032, 0.035);
  const auto fit = solve(1, [&](const Vector& point) { return Vector(9, slope * point[0]); });
  CHECK(fit.is_determined[0] == (0.3 * slope > 0.01));
}

TEST_CASE("least squares stays in bounds, and comes near an edge that holds it back") {
  const auto fit = solve(1, [](const Vector& point) -> std::optional<Vector> {
    if (point[0] > 0.5) return std::nullopt;
    return Vector{point[0] - 0.55};
  });
  CHECK(fit.point[0] <= 0.5);
  CHECK(fit.point[0] > 0.47);
}

TEST_CASE("least squares leaps a cliff that the slopes lead away from") {
  const auto fit = solve(1, [](const Vector& point) {
    return point[0] < 0.2 ? Vector{point[0] + 0.1, 0.5} : Vector{point[0] - 0.7, 0};
  });
  CHECK(fit.point[0] == Approx(0.7).margin(1e-3));
}

TEST_CASE("least squares numbers its steps, and ends after 15") {
  std::vector<int> steps;
  // Each Gauss-Newton step adds 1/8 to the coordinate, and no end is in reach.
  const LeastSquares problem{
      [](const Vector& point) { return Vector{1e9 * std::exp(-8 * point[0])}; },
      [&](int step, const Vector&) { steps.push_back(step); }};
  static_cast<void>(problem.solve(1));
  CHECK(steps == std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
}

TEST_CASE("an exception from the residuals leaves the least-squares solver") {
  const auto residuals = [](const Vector& point) {
    if (point[0] > 0.1) throw std::runtime_error("interrupted");
    return Vector{point[0] - 1};
  };
  CHECK_THROWS_WITH(solve(1, residuals), "interrupted");
}

}  // namespace netweave::test
