#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/ring.hpp"
#include "net/links/class_scheduler.hpp"

namespace netweave {

// Decides which VOQ gets an egress port's next credit: a class by the port's policy, and then that
// class's VOQs in turn.
//
// A class has a window of credit whose data has yet to arrive, which bounds the queues of a
// congested fabric. One VOQ may hold only as much of it as is still free, so that those behind a
// bottleneck leave room for the others.
class CreditScheduler {
 public:
  struct Credit {
    std::uint32_t owner;
    Bytes bytes;
    Bytes total;  // of this VOQ so far
  };

  CreditScheduler(const SchedulingPolicy& policy, Bytes credit, Bytes window);

  void set_policy(const SchedulingPolicy& policy);
  // Returns the VOQ's account, whose credits carry `owner`.
  std::uint32_t open(std::uint8_t traffic_class, std::uint32_t owner);
  // `total` is all that the VOQ has ever held.
  void request(std::uint32_t id, Bytes total);
  // That much has arrived, or has been given up.
  void settle(std::uint32_t id, Bytes bytes);
  std::optional<Credit> next(ClassMask open_classes);

  // What has been asked for and has no credit yet.
  [[nodiscard]] Bytes backlog(unsigned traffic_class) const {
    return classes_.at(traffic_class).backlog;
  }
  [[nodiscard]] ClassMask waiting() const { return waiting_; }

 private:
  struct Account {
    Bytes requested = 0;
    Bytes granted = 0;
    // It can be below zero, as a packet leaves on the credit for its first byte.
    Bytes outstanding = 0;
    std::uint32_t owner;
    std::uint8_t traffic_class;
  };
  struct OfClass {
    Ring<std::uint32_t> turns;  // the accounts with a backlog
    Bytes backlog = 0;
    Bytes outstanding = 0;
  };

  // Returns whether it could bring an account that is within its window to the front.
  bool find_turn(OfClass& queue);

  ClassScheduler scheduler_;
  Bytes credit_;
  Bytes window_;
  ClassMask waiting_ = 0;
  std::array<OfClass, kTrafficClasses> classes_;
  std::vector<Account> accounts_;
};

}  // namespace netweave
