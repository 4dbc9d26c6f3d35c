#include "engines/packet/link_telemetry.hpp"

namespace netweave {
namespace {

LinkSamples merged(const LinkSamples& one, const LinkSamples& other) {
  LinkSamples both;
  for (LinkSamples::Cursor left(one), right(other); left.link() != right.link();) {
    LinkSamples::Cursor& first = left.link() < right.link() ? left : right;
    both.add(first.link(), first.sample());
    first.next();
  }
  return both;
}

}  // namespace

LinkTelemetry::LinkTelemetry(const Settings& scenario, Fabric& fabric, const Kernel& kernel,
                             RunObserver& observer, std::function<Time()> next_change)
    : ranks_(fabric.split().ranks()),
      links_(fabric, kernel),
      find_next_change_(std::move(next_change)) {
  if (ranks_.is_first()) {
    sampler_.emplace(
        scenario, fabric.topology().links().size(), observer,
        [this](Time end) { return sample_all(ranks_.of_first(Order{true, end}).time); },
        [this] { return next_change_; });
  }
  lead([](TelemetrySampler& /*sampler*/) {});
}

std::optional<StopCause> LinkTelemetry::act(Time now) {
  next_change_ = find_next_change_();
  lead([now](TelemetrySampler& sampler) { sampler.act(now); });
  return std::nullopt;
}

void LinkTelemetry::finish(Time end) {
  lead([end](TelemetrySampler& sampler) { sampler.finish(end); });
}

void LinkTelemetry::lead(const std::function<void(TelemetrySampler&)>& step) {
  if (sampler_) step(*sampler_);
  Order order{false, sampler_ ? sampler_->next_time() : 0};
  for (order = ranks_.of_first(order); order.wants_sample; order = ranks_.of_first(order))
    sample_all(order.time);
  next_time_ = order.time;
}

LinkSamples LinkTelemetry::sample_all(Time end) {
  LinkSamples row = links_.sample(end);
  ranks_.gather_in_turn([&](Packer& out) { out(row); },
                        [&](Unpacker& in) { row = merged(row, in.take<LinkSamples>()); });
  return row;
}

}  // namespace netweave
