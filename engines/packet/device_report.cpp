#include "engines/packet/device_report.hpp"

#include <algorithm>

#include "engines/packet/world.hpp"
#include "net/switch/switch.hpp"

namespace netweave {
namespace {

void add_device(const Device& device, DeviceReport& report) {
  PacketTotals& packets = report.packets;
  packets.in_flight += device.packets_held();
  packets.dropped += device.packets_dropped();
  packets.data_hops += device.data_hops();
  if (const auto* node = dynamic_cast<const Switch*>(&device)) {
    packets.sent += node->packets_made();
    packets.received += node->packets_taken();
  }
  for (std::size_t index = 0; index < device.ports().size(); ++index) {
    const Port& port = device.ports()[index];
    report.buffered_bytes += port.queue_bytes;
    if ((port.waiting & port.blocked) != 0)
      report.held_back.push_back(device.details()[index].spec.link);
  }
  report.pause_response = std::max(report.pause_response, device.pause_response());
  report.first_mark = std::min(report.first_mark, device.first_mark());
  report.first_echo = std::min(report.first_echo, device.first_echo());
  std::ranges::copy(device.tree_losses(), std::back_inserter(report.tree_losses));
}

template <class Row, class Key = std::identity>
void merge_into(std::vector<Row>& rows, const std::vector<Row>& more, Key key = {}) {
  const auto middle = rows.insert(rows.end(), more.begin(), more.end());
  std::ranges::inplace_merge(rows, middle, {}, key);
}

}  // namespace

DeviceReport DeviceReport::of(const World& world) {
  DeviceReport report;
  report.has_work_left = world.has_work_left();
  for (const auto& device : world.fabric.devices()) {
    if (device) add_device(*device, report);
  }
  for (const PacketHost& host : world.hosts) {
    report.packets.sent += host.nic().packets_sent();
    report.packets.received += host.nic().progress().packets_received;
    for (const std::uint32_t workload : host.workloads_at_work()) {
      const AgentName& name = report.at_work.emplace_back(host.nic().id(), workload);
      if (report.waits.size() < Shortlist::kMost)
        report.waits.emplace_back(name, host.describe_wait(workload));
    }
  }
  return report;
}

void DeviceReport::add(const DeviceReport& other, const Topology& topology) {
  for (const auto count : {&PacketTotals::sent, &PacketTotals::received, &PacketTotals::dropped,
                           &PacketTotals::in_flight, &PacketTotals::data_hops})
    packets.*count += other.packets.*count;
  buffered_bytes += other.buffered_bytes;
  pause_response = std::max(pause_response, other.pause_response);
  first_mark = std::min(first_mark, other.first_mark);
  first_echo = std::min(first_echo, other.first_echo);
  merge_into(tree_losses, other.tree_losses,
             [&](const TreeLoss& loss) { return topology.links()[loss.link].src; });
  merge_into(held_back, other.held_back);
  merge_into(at_work, other.at_work);
  merge_into(waits, other.waits);
}

}  // namespace netweave
