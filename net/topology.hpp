#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "core/units.hpp"
#include "net/links/cell_format.hpp"

namespace netweave {

// The tiers of a server's own nodes, and that of the switches which join sites.
inline constexpr std::string_view kScaleUpTier = "scale_up";
inline constexpr std::string_view kNicTier = "nic";
inline constexpr std::string_view kBorderTier = "border";

struct NodeSpec {
  std::string name;
  bool is_host = false;
  std::string tier;              // of a switch: "leaf", "spine", "core" or "switch"
  std::uint32_t server = kNoId;  // of a host, NIC or scale-up switch that is in one
  Time latency = 0;              // of its whole tier, where a topology file gives one
  std::uint32_t site = 0;
};

// Whether a link between the two is part of a server's scale-up fabric, of switches or a mesh.
inline bool are_joined_by_scale_up(const NodeSpec& one, const NodeSpec& other) {
  if (one.server == kNoId || one.server != other.server) return false;
  return (one.is_host && other.is_host) || one.tier == kScaleUpTier || other.tier == kScaleUpTier;
}

enum class Medium : std::uint8_t { automatic, copper, dsp, lpo, cpo };

// What a link is made of, as far as its description says. See net/links/physical_layer.hpp.
struct LinkMakeup {
  static constexpr std::int32_t kAuto = -1;

  std::uint32_t millimetres = 0;  // 0 when not known
  std::int32_t serdes = kAuto;    // this and the next three are picoseconds
  std::int32_t optics = kAuto;
  std::int32_t fec = kAuto;
  std::int32_t encryption = 0;
  Medium medium = Medium::automatic;
  bool delay_follows_length = false;
  bool is_described = false;  // by a section, where a file may give only a rate and a delay

  bool operator==(const LinkMakeup&) const = default;
};

struct LinkSpec {
  Rate rate = 0;
  Time delay = 0;             // the whole of it, one way
  double loss = 0;            // per packet
  double bit_error_rate = 0;  // after any forward error correction
  Bytes frame_overhead = 0;   // added to every packet on this link, as by encryption
  LinkMakeup makeup = {};
  CellFormat cells = {};

  bool operator==(const LinkSpec&) const = default;
};

// A full-duplex cable. A node's ports are numbered in the order of its cables.
struct Cable {
  NodeId one = 0;
  NodeId other = 0;
  LinkSpec spec;
};

// One direction of a cable. Links that are alike share their Topology's one spec, since every MPI
// rank holds all links.
struct Link {
  Link(NodeId from, NodeId to, PortId from_port, PortId to_port, const LinkSpec& shared)
      : src(from), dst(to), src_port(from_port), dst_port(to_port), spec(shared) {}
  Link(const Link&) = default;
  Link& operator=(const Link& other) {
    if (this != &other) std::construct_at(this, other);  // the only way to rebind `spec`
    return *this;
  }

  NodeId src;
  NodeId dst;
  PortId src_port;
  PortId dst_port;
  const LinkSpec& spec;
};

inline constexpr std::int64_t kMostNodes = 4'000'000;
inline constexpr std::int64_t kMostCables = 8'000'000;
inline constexpr std::int64_t kMostPorts = 32'000;
inline constexpr Rate kSlowestRate = kMbps;
inline constexpr Rate kFastestRate = 100'000 * kGbps;
inline constexpr Time kLongestDelay = 10 * kSecond;

// Throws a ValueError beyond the limit.
void check_port_count(std::string_view node, std::int64_t ports);

struct CircuitTable;

// The fabric's graph. Links are numbered by source, then port.
class Topology {
 public:
  // Throws a ValueError when a node has too many ports.
  Topology(std::vector<NodeSpec> nodes, const std::vector<Cable>& cables,
           std::shared_ptr<const CircuitTable> circuits = {});
  Topology(Topology&&) noexcept;
  Topology& operator=(Topology&&) noexcept;
  ~Topology();

  [[nodiscard]] std::span<const NodeSpec> nodes() const { return nodes_; }
  [[nodiscard]] const std::string& name(NodeId node) const { return nodes_[node].name; }
  [[nodiscard]] bool is_host(NodeId node) const { return nodes_[node].is_host; }
  [[nodiscard]] std::span<const HostId> hosts() const { return hosts_; }
  // A name that matches exactly wins over one that differs in case.
  [[nodiscard]] std::optional<NodeId> find(std::string_view name) const;

  [[nodiscard]] std::span<const Link> links() const { return links_; }
  [[nodiscard]] std::span<const Link> links_from(NodeId node) const {
    return links().subspan(first_link_[node], first_link_[node + 1] - first_link_[node]);
  }
  [[nodiscard]] LinkId link_id(NodeId node, PortId port) const { return first_link_[node] + port; }

  [[nodiscard]] bool is_in_server(const Link& link) const {
    return nodes_[link.src].server != kNoId && nodes_[link.src].server == nodes_[link.dst].server;
  }

  [[nodiscard]] bool is_scale_up(const Link& link) const {
    return are_joined_by_scale_up(nodes_[link.src], nodes_[link.dst]);
  }

  // Null unless some of its cables are optical circuits.
  [[nodiscard]] const CircuitTable* circuits() const { return circuits_.get(); }

  // Hosts do not forward, so only a direct cable or a run of switches joins two of them.
  [[nodiscard]] bool connects(HostId one, HostId other) const;

 private:
  const LinkSpec& shared_spec(const LinkSpec& spec);
  void find_islands();

  std::vector<NodeSpec> nodes_;
  std::vector<HostId> hosts_;
  std::vector<std::unique_ptr<const LinkSpec>> specs_;
  std::vector<Link> links_;
  std::vector<LinkId> first_link_;
  std::vector<std::uint32_t> island_;  // by switch: its connected component among the switches
  std::shared_ptr<const CircuitTable> circuits_;
};

}  // namespace netweave
