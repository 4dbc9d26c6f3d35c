#include "tools/export/pcapng.hpp"

#include <algorithm>
#include <map>
#include <ostream>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/results/link_counters.hpp"
#include "tools/export/wire_frames.hpp"

namespace netweave {
namespace {

// A block of the format, in little-endian order.
class PcapngBlock {
 public:
  enum Type : std::uint32_t { kInterface = 1, kNames = 4, kPacket = 6, kSection = 0x0a0d0d0a };

  explicit PcapngBlock(Type type) { number(type, 4).number(0, 4); }

  PcapngBlock& number(std::uint64_t value, unsigned width) {
    bytes_ += little_endian(value, width);
    return *this;
  }
  PcapngBlock& padded(std::string_view data) {
    bytes_.append(data).append((4 - (data.size() % 4)) % 4, 0);
    return *this;
  }
  // An option, or a record of names.
  PcapngBlock& entry(std::uint16_t code, std::string_view value) {
    value = value.substr(0, 0xfff0);
    return number(code, 2).number(value.size(), 2).padded(value);
  }
  PcapngBlock& end_entries() { return number(0, 4); }
  void write(std::ostream& out) {
    const std::string length = little_endian(bytes_.size() + 4, 4);
    out << bytes_.replace(4, 4, length) << length;
  }

  static std::string little_endian(std::uint64_t value, unsigned width) {
    std::string bytes;
    for (unsigned byte = 0; byte < width; ++byte) bytes += static_cast<char>(value >> (8 * byte));
    return bytes;
  }

 private:
  std::string bytes_;
};

template <class Value>
void read_column(const hdf5::Source& table, const char* name, std::size_t first,
                 std::vector<TracedPacket>& rows, Value TracedPacket::* member) {
  const auto values = table.open(name).read<std::int64_t>(first, rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    rows[row].*member = static_cast<Value>(values.at(row));
}

void read_packets(const hdf5::Source& table, std::size_t first, std::vector<TracedPacket>& rows) {
  using Row = TracedPacket;
  const auto read = [&](const char* name, auto member) {
    read_column(table, name, first, rows, member);
  };
  read("time_ps", &Row::time);
  read("link", &Row::link);
  read("kind", &Row::kind);
  read("fate", &Row::fate);
  read("flow", &Row::flow);
  read("queue_pair", &Row::queue_pair);
  read("src", &Row::src);
  read("dst", &Row::dst);
  read("traffic_class", &Row::traffic_class);
  read("entropy", &Row::entropy);
  read("sequence", &Row::sequence);
  read("expected", &Row::expected);
  read("payload_bytes", &Row::payload);
  read("marked", &Row::is_marked);
  read("resent", &Row::is_resent);
  read("ends_message", &Row::ends_message);
  read("pause_classes", &Row::pause_classes);
  read("resume_classes", &Row::resume_classes);
  read("pause_ps", &Row::pause_time);
}

std::vector<bool> chosen_rows(const hdf5::Source& result, const std::string& row_name,
                              const std::vector<std::int64_t>& rows) {
  const std::size_t count = result.open(row_name + "s").open("src").shape().at(0);
  std::vector<bool> chosen(count, rows.empty());
  for (const std::int64_t row : rows) {
    if (std::cmp_greater_equal(row, count)) {
      throw InputError(Location::in("--" + row_name),
                       fmt::format("there is no {} {}; the result has {}, counted from 0", row_name,
                                   row, count));
    }
    chosen[row] = true;
  }
  return chosen;
}

bool was_on_the_wire(const TracedPacket& packet) {
  const auto cause = static_cast<DropCause>(packet.fate);
  return packet.fate == TracedPacket::Fate::sent || cause == DropCause::loss ||
         cause == DropCause::link_down;
}

class Capture {
 public:
  Capture(const hdf5::Source& result, std::ostream& out)
      : out_(out),
        names_(result.open("nodes").open("name").read<std::string>()),
        sources_(result.open("links").open("src").read<std::int64_t>()),
        destinations_(result.open("links").open("dst").read<std::int64_t>()),
        rates_(result.open("links").open("rate_bps").read<std::int64_t>()) {
    constexpr std::uint16_t kApplication = 4;
    PcapngBlock(PcapngBlock::kSection)
        .number(0x1a2b3c4d, 4)
        .number(1, 2)  // version 1.0
        .number(0, 2)
        .number(~std::uint64_t{0}, 8)  // of unknown length
        .entry(kApplication, "netweave " + result.text_attribute("netweave_version"))
        .end_entries()
        .write(out_);
  }

  void add(const TracedPacket& packet, std::optional<Bytes> message) {
    constexpr std::uint16_t kComment = 1;
    const std::uint32_t interface = interface_of(packet.link);
    if (packet.kind != TracedPacket::Kind::pfc) {
      name(packet.src);
      name(packet.dst);
    }
    const WireFrame frame =
        wire_frame(packet,
                   {static_cast<NodeId>(sources_[packet.link]),
                    static_cast<NodeId>(destinations_[packet.link]), rates_[packet.link]},
                   message);
    const auto time = static_cast<std::uint64_t>(packet.time / kNanosecond);
    PcapngBlock block(PcapngBlock::kPacket);
    block.number(interface, 4).number(time >> 32U, 4).number(time, 4);
    block.number(frame.bytes.size(), 4).number(frame.bytes.size(), 4).padded(frame.bytes);
    if (!frame.comment.empty()) block.entry(kComment, frame.comment).end_entries();
    block.write(out_);
  }

 private:
  // Times are in nanoseconds, which is the finest that Wireshark keeps.
  std::uint32_t interface_of(LinkId link) {
    enum : std::uint8_t { kEthernet = 1, kName = 2, kDescription = 3, kSpeed = 8, kResolution = 9 };
    const auto [entry, is_new] = interfaces_.try_emplace(link, interfaces_.size());
    if (!is_new) return entry->second;
    PcapngBlock(PcapngBlock::kInterface)
        .number(kEthernet, 4)
        .number(0, 4)  // frames of any length
        .entry(kName, fmt::format("link{}", link))
        .entry(kDescription, fmt::format("{} -> {}", names_.at(sources_.at(link)),
                                         names_.at(destinations_.at(link))))
        .entry(kSpeed, PcapngBlock::little_endian(rates_.at(link), 8))
        .entry(kResolution, PcapngBlock::little_endian(9, 1))
        .end_entries()
        .write(out_);
    return entry->second;
  }

  void name(NodeId node) {
    constexpr std::uint16_t kIpv4 = 1;
    if (!named_.insert(node).second) return;
    std::string record = PcapngBlock::little_endian(ipv4_address_of(node), 4);
    std::ranges::reverse(record);
    PcapngBlock(PcapngBlock::kNames)
        .entry(kIpv4, record + names_.at(node) + '\0')
        .end_entries()
        .write(out_);
  }

  std::ostream& out_;
  std::vector<std::string> names_;
  std::vector<std::int64_t> sources_;
  std::vector<std::int64_t> destinations_;
  std::vector<std::int64_t> rates_;
  std::map<LinkId, std::uint32_t> interfaces_;
  std::set<NodeId> named_;
};

// A packet does not say that it starts a message, but the one before says that it ends one.
class MessageEnds {
 public:
  void add(const TracedPacket& packet) {
    if (!packet.ends_message) return;
    Bytes& payload = payloads_[{packet.queue_pair, packet.sequence}];
    payload = std::max(payload, packet.payload);
  }

  // The size of the message that the packet starts, or the packet's own if the trace lacks its end.
  [[nodiscard]] std::optional<Bytes> started_by(const TracedPacket& packet) const {
    if (packet.sequence != 0 && !payloads_.contains({packet.queue_pair, packet.sequence - 1}))
      return std::nullopt;
    const auto end = payloads_.lower_bound({packet.queue_pair, packet.sequence});
    if (end == payloads_.end() || end->first.first != packet.queue_pair) return packet.payload;
    return ((end->first.second - packet.sequence) * packet.payload) + end->second;
  }

 private:
  std::map<std::pair<std::int32_t, std::int64_t>, Bytes> payloads_;  // by queue pair and sequence
};

template <class Visit>
void for_each_packet(const hdf5::Source& table, Visit visit) {
  constexpr std::size_t kRowsAtOnce = 65'536;
  const std::size_t count = table.open("time_ps").shape().at(0);
  std::vector<TracedPacket> rows;
  for (std::size_t first = 0; first < count; first += kRowsAtOnce) {
    rows.resize(std::min(kRowsAtOnce, count - first));
    read_packets(table, first, rows);
    std::ranges::for_each(rows, visit);
  }
}

}  // namespace

std::int64_t export_pcapng(const hdf5::Source& result, const PacketChoice& choice,
                           std::ostream& out) {
  const std::vector<bool> flows = chosen_rows(result, "flow", choice.flows);
  const std::vector<bool> links = chosen_rows(result, "link", choice.links);
  const hdf5::Source table = result.open("packets");
  MessageEnds ends;
  for_each_packet(table, [&](const TracedPacket& packet) { ends.add(packet); });

  Capture capture(result, out);
  std::int64_t written = 0;
  for_each_packet(table, [&](const TracedPacket& packet) {
    const bool is_of_flows = choice.flows.empty() || (packet.flow >= 0 && flows.at(packet.flow));
    if (!is_of_flows || !links.at(packet.link) || packet.time < choice.from ||
        packet.time >= choice.until || !was_on_the_wire(packet))
      return;
    capture.add(packet, ends.started_by(packet));
    ++written;
  });
  return written;
}

}  // namespace netweave
