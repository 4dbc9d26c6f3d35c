#pragma once

#include "net/switch/switch.hpp"
#include "net/switch/window_scratch.hpp"

namespace netweave {

// Runs a window one port at a time, so that a port's packets go out as one train. There are no
// timers, and a packet enters the store only if it still waits when the window ends.
//
// Ports affect each other only through the buffer and the random marks. So the outcome is that of
// the events in their order, provided that no packet can be refused or pause its sender, and that
// the marks and the buffer's peaks are worked out afterwards in the order of time.
class Switch::ByPort {
 public:
  // The arrivals' ports must be in `scratch`.
  ByPort(Switch& owner, Batch& batch, WindowScratch& scratch)
      : switch_(owner), batch_(batch), scratch_(scratch) {}

  // Returns false, with nothing done, if the events have to run one by one.
  bool run();

 private:
  using Entry = WindowScratch::Entry;
  using Line = WindowScratch::Line;
  using Key = WindowScratch::Key;

  // by_port.cpp
  [[nodiscard]] bool suits_switch() const;
  bool count_arrivals();
  template <bool kHasLossless>
  void line_up();
  Entry* add_waiting(PortId id, unsigned traffic_class, Entry* next) const;
  template <bool kHasBothClasses>
  [[gnu::noinline]] void run_port(PortId id);
  void record_hop(PortId id, const Entry& entry, Packet& sent, const HopRecord& seen) const;
  void draw_marks();
  void keep_unsent();

  // by_port_buffer.cpp
  bool has_room();
  void update_buffer();
  std::span<const std::uint32_t> buffered_arrivals();
  bool may_have_new_peak(std::span<const std::uint32_t> buffered);
  void replay_buffer(std::span<const std::uint32_t> buffered);
  void take(const Entry& entry);
  void release(const Entry& entry);

  [[nodiscard]] Key key_at(Time time) const {
    constexpr Time kFarthest = Time{1} << 32;  // beyond any window
    return std::clamp(time - end_, -kFarthest, kFarthest) << WindowScratch::kNumberBits;
  }
  [[nodiscard]] Time time_of(Key key) const { return end_ + (key >> WindowScratch::kNumberBits); }
  [[nodiscard]] unsigned is_strict(const Packet& packet) const {
    return (strict_ >> packet.traffic_class) & 1U;
  }
  [[nodiscard]] bool is_lossless(unsigned traffic_class) const {
    return (switch_.paused_classes_ & class_bit(traffic_class)) != 0;
  }
  [[nodiscard]] const EcnCurve& curve(PortId port) const {
    return switch_.marking_.usual()->budgets[port].ecn;
  }

  Switch& switch_;
  Batch& batch_;
  WindowScratch& scratch_;
  Time end_ = batch_.end();
  PortId port_count_ = static_cast<PortId>(switch_.port_count_);
  unsigned strict_ = 0;
  std::array<std::uint8_t, 2> classes_{};  // the weighted and the strict one
  bool has_lossless_ = false;
  Bytes least_free_ = 0;  // of the buffer, were all arrivals to wait and nothing to leave
  std::size_t until_prefetch_ = 1;
};

}  // namespace netweave
