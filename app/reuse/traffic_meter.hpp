#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "app/reuse/footprint.hpp"
#include "net/fabric.hpp"
#include "transport/connection.hpp"

namespace netweave {

// Adds up the links' packets by the group of ranks that sent them. Its figures do not depend on
// the order of the packets or on how often it is read.
class TrafficMeter {
 public:
  // Stands for all traffic that is no group's, and in an Alarm also for several groups.
  static constexpr std::uint32_t kOutsider = kNoId;

  // That traffic of unknown extent has crossed a link.
  struct Alarm {
    std::uint32_t group = kOutsider;
    bool is_foreign = false;
  };
  // Of a group's message bytes.
  struct Flow {
    Bytes sent = 0;
    Time first = kForever;
    Time last = kNever;
  };

  TrafficMeter(Fabric& fabric, const ConnectionTable& table, Bell& bell, Time delay);
  TrafficMeter(const TrafficMeter&) = delete;
  TrafficMeter& operator=(const TrafficMeter&) = delete;

  // Set-up. Groups are numbered from 0.
  void assign(ConnectionId connection, std::uint32_t group);

  // Takes in what the devices have logged.
  void read();
  // Whether the group's data raises alarms, as outsiders' packets always do.
  void set_alarming(std::uint32_t group, bool is_alarming);
  // An alarm on a watched link also rings the bell.
  void watch(const Footprint& footprint, int change);

  std::vector<std::pair<LinkId, Alarm>> take_alarms();
  Flow take_flow(std::uint32_t group) { return std::exchange(groups_[group].flow, {}); }
  GroupTraffic take_traffic(std::uint32_t group);
  // Whether no other's data has been on the links since `time`.
  [[nodiscard]] bool was_alone(std::uint32_t group, const Footprint& footprint, Time time) const;

 private:
  struct Group {
    std::vector<LinkId> links;  // that have a tally of it
    Bytes sent = 0;
    Flow flow;
  };
  struct Tally {
    std::uint32_t group;
    bool has_data = false;
    Bytes bytes = 0;
  };
  struct LastUse {
    Time time = kNever;
    std::uint32_t group = kOutsider;
  };
  struct OnLink {
    std::vector<Tally> tallies;
    // The last two groups whose data was on it, the later first.
    std::array<LastUse, 2> last_uses;
    std::optional<Alarm> alarm;
  };

  void count(const Transmission& packet);
  static void note_use(OnLink& link, LastUse use);

  Fabric& fabric_;
  const ConnectionTable& table_;
  LinkTap tap_;
  std::vector<std::uint32_t> headers_;  // by connection
  std::vector<Group> groups_;
  std::vector<OnLink> links_;
  std::vector<LinkId> alarmed_;
};

}  // namespace netweave
