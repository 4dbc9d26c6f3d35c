#include "engines/packet/packet_trace.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

using Fate = TracedPacket::Fate;

static_assert(static_cast<int>(PacketKind::feedback) + 1 ==
              static_cast<int>(TracedPacket::Kind::pfc));
static_assert(kDropCauseNames.size() == static_cast<std::size_t>(Fate::trimmed));

const SectionRegistration section{{
    .name = "packet_trace",
    .help = "Keeps each packet at each link in the result's /packets. A packet must pass all the "
            "filters.",
    .parameters =
        {
            {"flows", Type::integer, "unset",
             "Rows of the flow table, with their replies; by default all, and pause frames", "0..",
             true},
            {"links", Type::any, "all",
             "Node names for all their links, or pairs for both ways between them, as [host3, "
             "[leaf0, spine1]]"},
            {"from", Type::time, "0us", "Leaves out what is earlier"},
            {"until", Type::time, "never", "Leaves out what is at this time or later"},
            {"rows", Type::integer, "10000000", "The trace ends at this many", "1.."},
        },
    .can_be_off = true,
}};

Fate fate_of(std::optional<DropCause> cause, Fate otherwise) {
  return cause ? static_cast<Fate>(*cause) : otherwise;
}

std::vector<bool> chosen_flows(const Settings& settings, const ConnectionTable& table) {
  if (!settings.has("flows")) return {};
  std::int64_t count = 0;
  for (const Connection& qp : table.connections) count = std::max(count, qp.row + 1);
  const std::vector<std::int64_t> rows = settings.integers("flows");
  if (rows.empty()) settings.fail("flows", "names no flow");
  std::vector<bool> chosen(count);
  for (const std::int64_t row : rows) {
    if (row >= count) {
      settings.fail("flows", fmt::format("there is no flow {}; the scenario has {}, counted from 0",
                                         row, count));
    }
    chosen[row] = true;
  }
  return chosen;
}

void choose_links(const Settings& settings, const Config& item, const Topology& topology,
                  std::vector<bool>& chosen) {
  const bool is_pair = item.is_list() && item.children.size() == 2 &&
                       std::ranges::all_of(item.children, &Config::is_scalar);
  if (!is_pair && !item.is_scalar())
    settings.fail("links", "expected node names or pairs of them, as [host3, [leaf0, spine1]]");
  const auto node_of = [&](const Config& name) {
    return find_node(settings, "links", topology, name.text);
  };
  const NodeId one = node_of(is_pair ? item.children[0] : item);
  const NodeId other = is_pair ? node_of(item.children[1]) : kNoId;
  bool has_any = false;
  for (const Link& link : topology.links_from(one)) {
    if (is_pair && link.dst != other) continue;
    chosen[topology.link_id(one, link.src_port)] = true;
    chosen[topology.link_id(link.dst, link.dst_port)] = true;
    has_any = true;
  }
  if (is_pair && !has_any) {
    settings.fail("links",
                  fmt::format("no link joins {} and {}", topology.name(one), topology.name(other)));
  }
}

std::vector<bool> chosen_links(const Settings& settings, const Topology& topology) {
  const Config& given = settings.raw("links");
  const bool is_all = given.is_scalar() && given.text == "all";
  std::vector<bool> chosen(topology.links().size(), is_all);
  if (is_all) return chosen;
  if (given.is_list() && given.children.empty()) settings.fail("links", "names no link");
  for (const Config& item : given.is_list() ? given.children : std::span(&given, 1))
    choose_links(settings, item, topology, chosen);
  return chosen;
}

}  // namespace

class PacketTrace::DeviceTap final : public Tap {
 public:
  DeviceTap(const Device& device, const ConnectionTable& table, const Filter& filter)
      : device_(device), table_(table), filter_(filter) {}

  void on_send(const Packet& packet, const Transmission& sent) override {
    if (TracedPacket* row = add(packet, sent.port, sent.start, fate_of(sent.loss, Fate::sent)))
      row->waited = sent.waited;
  }

  void on_drop(const Packet& packet, PortId port, std::optional<DropCause> cause,
               Time now) override {
    add(packet, port, now, fate_of(cause, Fate::trimmed));
  }

  void on_pause_frame(const LinkFrame& frame, const Transmission& sent) override {
    if (!filter_.flows.empty() || !takes(sent.port, sent.start)) return;
    TracedPacket& row = begin_row(sent.port, sent.start, fate_of(sent.loss, Fate::sent));
    row.bytes += kLinkFrameBytes;
    row.bytes += device_.detail(sent.port).spec.cells.overhead(row.bytes);
    row.pause_classes = frame.pause;
    row.resume_classes = frame.resume;
    row.pause_time = frame.pause != 0 ? frame.pause_time : 0;
  }

  std::vector<TracedPacket> rows;

 private:
  [[nodiscard]] bool takes(PortId port, Time now) const {
    return now >= filter_.from && now < filter_.until &&
           filter_.links[device_.detail(port).spec.link];
  }

  TracedPacket& begin_row(PortId port, Time now, Fate fate) {
    const PortSpec& spec = device_.detail(port).spec;
    return rows.emplace_back(TracedPacket{.time = now,
                                          .link = spec.link,
                                          .fate = fate,
                                          .bytes = spec.frame_overhead,
                                          .queue_bytes = device_.ports()[port].queue_bytes});
  }

  TracedPacket* add(const Packet& packet, PortId port, Time now, Fate fate) {
    if (!takes(port, now)) return nullptr;
    const Connection& connection = table_.connections[packet.connection];
    if (!filter_.flows.empty() && (connection.row == kNever || !filter_.flows[connection.row]))
      return nullptr;
    TracedPacket& row = begin_row(port, now, fate);
    row.kind = static_cast<TracedPacket::Kind>(packet.kind);
    row.traffic_class = static_cast<std::int8_t>(packet.traffic_class);
    row.is_marked = packet.is_marked;
    row.is_resent = packet.is_resent;
    row.ends_message = packet.ends_message;
    row.flow = static_cast<std::int32_t>(connection.row);
    row.queue_pair = static_cast<std::int32_t>(packet.connection);
    row.src = static_cast<std::int32_t>(packet.src);
    row.dst = static_cast<std::int32_t>(packet.dst);
    row.entropy = packet.entropy;
    row.sequence = packet.sequence;
    if (packet.kind >= PacketKind::ack && packet.kind <= PacketKind::probe_reply)
      row.expected = packet.expected;
    row.bytes += packet.wire_bytes;
    row.bytes += device_.detail(port).spec.cells.overhead(row.bytes);
    if (packet.carries_data())
      row.payload = std::max<Bytes>(0, packet.wire_bytes - table_.profile_of(connection).header);
    return &row;
  }

  const Device& device_;
  const ConnectionTable& table_;
  const Filter& filter_;
};

PacketTrace::PacketTrace(const Settings& scenario, const ConnectionTable& table,
                         const Fabric& fabric)
    : ranks_(fabric.split().ranks()) {
  if (!scenario.has("packet_trace")) return;
  const Settings settings = scenario.section("packet_trace");
  filter_ = {chosen_flows(settings, table), chosen_links(settings, fabric.topology()),
             settings.time("from"), settings.has("until") ? settings.time("until") : kForever};
  if (filter_.until <= filter_.from) settings.fail("until", "must be later than 'from'");
  most_rows_ = settings.integer("rows");
  for (const auto& device : fabric.devices()) {
    const auto is_chosen = [&](const PortDetail& port) { return filter_.links[port.spec.link]; };
    if (device && std::ranges::any_of(device->details(), is_chosen))
      device->set_tap(*taps_.emplace_back(std::make_unique<DeviceTap>(*device, table, filter_)));
  }
}

PacketTrace::~PacketTrace() = default;

// Links are numbered by their source, and one link's packets of one instant are already in order.
void PacketTrace::stream(RunObserver& observer) {
  if (filter_.until == 0) return;  // it is off, or has ended
  batch_.clear();
  for (const auto& tap : taps_) {
    batch_.insert(batch_.end(), tap->rows.begin(), tap->rows.end());
    tap->rows.clear();
  }
  ranks_.gather(batch_);
  const std::int64_t room = most_rows_ - rows_;
  if (ranks_.of_first(std::ssize(batch_) > room)) filter_.until = 0;
  if (batch_.empty()) return;
  std::ranges::stable_sort(batch_, {},
                           [](const TracedPacket& row) { return std::pair(row.time, row.link); });
  if (std::ssize(batch_) > room) {
    cut_at_ = batch_[room].time;
    batch_.resize(room);
  }
  rows_ += std::ssize(batch_);
  observer.on_packets(batch_);
}

void PacketTrace::add_warnings(std::vector<std::string>& warnings) const {
  if (cut_at_ != kNever) {
    warnings.push_back(fmt::format(
        "/packets ends at {}, after {} rows; raise packet_trace.rows or narrow its filters",
        format_time(cut_at_), rows_));
  } else if (most_rows_ > 0 && rows_ == 0) {
    warnings.emplace_back("/packets is empty, as no packet passed the filters of packet_trace");
  }
}

}  // namespace netweave
