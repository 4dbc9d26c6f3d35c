#include "engines/packet/link_telemetry.hpp"

#include <algorithm>
#include <tuple>

namespace netweave {

LinkTelemetry::LinkTelemetry(const Settings& scenario, Fabric& fabric, const Kernel& kernel,
                             RunObserver& observer, std::function<Time()> next_change)
    : ranks_(fabric.split().ranks()),
      links_(fabric, kernel),
      find_next_change_(std::move(next_change)) {
  if (ranks_.is_first()) {
    sampler_.emplace(
        scenario, fabric.topology().links().size(), observer,
        [this](Time end, SampleRow& row) { sample_all(end, row); },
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
    send_sample(order.time);
  next_time_ = order.time;
}

void LinkTelemetry::sample_all(Time end, SampleRow& row) {
  std::ignore = ranks_.of_first(Order{true, end});
  links_.sample(end, row);
  const auto add_rank = [&row](Unpacker& in) {
    const auto known = std::ssize(row.busy);
    while (!in.at_end()) in(row.links[row.busy.emplace_back(in.take<LinkId>())]);
    std::ranges::inplace_merge(row.busy, row.busy.begin() + known);
  };
  ranks_.gather_in_turn({}, add_rank);
}

void LinkTelemetry::send_sample(Time end) {
  Exchange::Message samples;
  links_.sample(end, [out = Packer(samples)](LinkId link, const LinkSample& sample) mutable {
    out(link, sample);
  });
  ranks_.gather_in_turn([&](Packer& out) { out.put_bytes(samples); }, {});
}

}  // namespace netweave
