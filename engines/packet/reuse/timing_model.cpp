#include "engines/packet/reuse/timing_model.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <functional>

namespace netweave {
namespace {

// Calls that start together never do so exactly. So this share of a call may pass under unmeasured
// conditions, and measured ones may last this many times as long as they did.
constexpr double kUncoveredShare = 0.03;
constexpr double kExtrapolation = 1.25;
constexpr std::size_t kMostSamples = 1000;

// If the errors have only risen or only fallen, returns how far they would move in ten times as
// many calls. Otherwise returns 0.
double trend_of(const std::vector<double>& errors) {
  constexpr double kHorizon = 10;
  const bool is_steady =
      std::ranges::is_sorted(errors) || std::ranges::is_sorted(errors, std::greater{});
  return is_steady ? kHorizon * std::abs(errors.back() - errors.front()) : 0;
}

}  // namespace

// Splits a measured call by conditions. Progress is proportional to the bytes sent, and to the time
// before the first byte and after the last.
TimingModel::Sample TimingModel::parts_of(const Measurement& measurement) {
  const Time start = measurement.stretches.front().from;
  const Time end = measurement.stretches.back().to;
  const Time first = std::clamp(measurement.first_sent, start, end);
  const Time last = std::clamp(measurement.last_sent, first, end);
  double sent = 0;
  for (const Measurement::Stretch& stretch : measurement.stretches)
    sent += static_cast<double>(stretch.sent);
  Sample parts;
  for (const auto& [conditions, from, to, bytes] : measurement.stretches) {
    if (to == from && bytes == 0) continue;
    const Time sending = std::clamp(to, first, last) - std::clamp(from, first, last);
    const double worth =
        static_cast<double>(last - first) * static_cast<double>(bytes) / std::max(sent, 1.0);
    Part& part = parts[conditions];
    part.time += static_cast<double>(std::max<Time>(1, to - from));
    part.progress +=
        (static_cast<double>(to - from - sending) + worth) / static_cast<double>(end - start);
  }
  return parts;
}

double TimingModel::rate_in(std::span<const Sample* const> samples, Conditions conditions) {
  Part sum;
  for (const Sample* sample : samples) {
    const Part& part = sample->at(conditions);
    sum = {sum.time + part.time, sum.progress + part.progress};
  }
  return sum.progress / sum.time;
}

// Returns how long a replay may stay under the conditions. The rates are judged by how well they
// predict the durations of the calls measured there, each weighted by its time under them.
Time TimingModel::allowance_from(Conditions conditions, const Confidence& confidence) const {
  const std::vector<const Sample*>& samples = evidence_.at(conditions).samples;
  if (std::ssize(samples) < confidence.samples) return 0;
  double longest = 0;
  double weights = 0;
  double square_weights = 0;
  double scatter = 0;
  std::vector<double> errors;
  for (const Sample* sample : samples) {
    double error = -1;
    for (const auto& [each, part] : *sample) error += part.time * rate(each);
    const double time = sample->at(conditions).time;
    longest = std::max(longest, time);
    weights += time;
    square_weights += time * time;
    scatter += time * error * error;
    errors.push_back(error);
  }
  const double freedom = std::max(0.5, (weights * weights / square_weights) - 1);
  const double noise = boost::math::quantile(boost::math::students_t(freedom), 0.975) *
                       std::sqrt(scatter / (weights * freedom));
  // A rate that has been drifting, as DCQCN's do for a long time, may well go on.
  const double share = square_weights / (weights * mean_time());
  const double uncertainty =
      std::max(std::hypot(noise, share * evidence_.at(conditions).drift / 2), trend_of(errors));
  if (uncertainty <= confidence.tolerance) return std::llround(kExtrapolation * longest);
  // A short stay under the conditions needs less evidence, but several such stays share the
  // tolerance.
  constexpr double kShortStays = 4;
  return std::llround(std::min(kExtrapolation * longest,
                               mean_time() * confidence.tolerance / (kShortStays * uncertainty)));
}

void TimingModel::learn(const Measurement& measurement, const Confidence& confidence) {
  const Time start = measurement.stretches.front().from;
  const auto duration = static_cast<double>(measurement.stretches.back().to - start);
  ++calls_;
  total_time_ += duration;
  if (samples_.size() == kMostSamples) samples_.pop_front();
  samples_.push_back(parts_of(measurement));

  evidence_.clear();
  for (const Sample& sample : samples_) {
    for (const auto& [conditions, part] : sample) evidence_[conditions].samples.push_back(&sample);
  }
  for (auto& [conditions, evidence] : evidence_) {
    // The oldest quarter is left out, as windows and rates were still settling.
    std::vector<const Sample*>& samples = evidence.samples;
    const std::ptrdiff_t old = (std::ssize(samples) + 1) / 4;
    evidence.rate = rate_in(std::span(samples).subspan(old), conditions);
    if (old > 1 && evidence.rate > 0)
      evidence.drift =
          (rate_in(std::span(samples).subspan(1, old - 1), conditions) / evidence.rate) - 1;
    samples.erase(samples.begin(), samples.begin() + old);
  }
  for (auto& [conditions, evidence] : evidence_)
    evidence.allowance = allowance_from(conditions, confidence);

  Exposure exposure;
  for (const auto& [conditions, part] : samples_.back())
    exposure[conditions] = std::llround(part.time);
  endings_.clear();
  for (Rank rank = 0; rank < measurement.ends.size(); ++rank)
    endings_.push_back({static_cast<double>(measurement.ends[rank] - start) / duration, rank});
  std::ranges::sort(endings_);
  is_settled_ = time_covered(exposure, {}) >= 0;
}

double TimingModel::rate(Conditions conditions) const {
  const auto found = evidence_.find(conditions);
  if (found == evidence_.end()) return 1 / mean_time();
  // A call that stood still for a moment would otherwise never end.
  constexpr double kSlowest = 0.01;
  return std::max(found->second.rate, kSlowest / mean_time());
}

Time TimingModel::allowance(Conditions conditions) const {
  const auto found = evidence_.find(conditions);
  return found == evidence_.end() ? 0 : found->second.allowance;
}

Time TimingModel::time_covered(const Exposure& exposure, Conditions conditions) const {
  Time spare = std::llround(kUncoveredShare * mean_time());
  Time unused = allowance(conditions);
  for (const auto& [each, time] : exposure) {
    spare -= std::max<Time>(0, time - allowance(each));
    if (each == conditions) unused = std::max<Time>(0, unused - time);
  }
  return spare < 0 ? spare : spare + unused;
}

}  // namespace netweave
