// The part of Switch::ByPort that accounts for the shared buffer.
#include <algorithm>

#include "net/switch/by_port.hpp"

namespace netweave {
namespace {
Bytes cells_of_arrival(const WindowScratch::Entry& entry) {
  return (&entry + 1)->cells_before - entry.cells_before;
}
}  // namespace

// Supposes that all arrivals wait and that nothing leaves.
bool Switch::ByPort::has_room() {
  const SharedBuffer& buffer = switch_.buffer_;
  for (PortId port = 0; port < port_count_; ++port) {
    for (const unsigned strict : {0U, 1U}) {
      const Line& line = scratch_.lines[port][strict];
      if (line.arrivals == 0) continue;
      const unsigned lane = classes_[strict];
      const Bytes longest = switch_.queue_at(port, lane).bytes + line.cells;
      const PortBudget& budget = buffer.budget(port);
      if (switch_.marks_at_enqueue_ && longest > curve(port).kmin) return false;
      if (!is_lossless(lane) && longest > budget.threshold(budget.lossy_alpha, lane, least_free_))
        return false;
    }
  }
  if (!has_lossless_) return true;
  for (PortId port = 0; port < port_count_; ++port) {
    for (const unsigned strict : {0U, 1U}) {
      WindowScratch::Account& account = scratch_.accounts[port][strict];
      const unsigned lane = classes_[strict];
      if (account.held == 0 || !is_lossless(lane)) {
        account.most = kForever;
        continue;
      }
      const Bytes held = buffer.held_from(port, lane);
      const SharedBuffer::Bounds bounds = buffer.bounds(port, lane, least_free_);
      if (held + account.held > bounds.unpaused) return false;
      account = {.most = bounds.below_peak - held};
    }
  }
  return true;
}

void Switch::ByPort::release(const Entry& entry) {
  const Packet& packet = *entry.packet;
  if (is_lossless(packet.traffic_class)) {
    switch_.buffer_.release_lossless(entry.from, packet.traffic_class, switch_.in_cells(packet));
  } else {
    switch_.buffer_.release_lossy(switch_.in_cells(packet));
  }
}

void Switch::ByPort::take(const Entry& entry) {
  const Packet& packet = *entry.packet;
  if (is_lossless(packet.traffic_class)) {
    switch_.buffer_.force_lossless(entry.from, packet.traffic_class, switch_.in_cells(packet));
  } else {
    switch_.buffer_.force_lossy(switch_.in_cells(packet));
  }
}

// What the buffer holds in the end does not depend on the order of the changes.
void Switch::ByPort::update_buffer() {
  if (has_lossless_) {
    if (const auto buffered = buffered_arrivals(); may_have_new_peak(buffered)) {
      replay_buffer(buffered);
      return;
    }
  }
  for (const auto& both : scratch_.lines) {
    for (const Line& line : both) {
      for (const Entry& entry : line.sent_from_store()) release(entry);
      for (const Entry& entry : line.unsent_arrivals()) take(entry);
    }
  }
}

std::span<const std::uint32_t> Switch::ByPort::buffered_arrivals() {
  scratch_.buffered.resize(scratch_.arrivals.size());
  std::size_t count = 0;
  for (std::uint32_t index = 0; index < batch_.size(); ++index) {
    scratch_.buffered[count] = index;
    count += static_cast<int>(scratch_.arrivals[index]->key != WindowScratch::kNeverWaited);
  }
  return std::span(scratch_.buffered).first(count);
}

// Supposes that an ingress port's packets stay until the last of them leaves.
bool Switch::ByPort::may_have_new_peak(std::span<const std::uint32_t> buffered) {
  bool is_over = false;
  for (const std::uint32_t index : buffered) {
    const Entry& entry = *scratch_.arrivals[index];
    const Key now = (batch_[index].time - end_) << WindowScratch::kNumberBits;
    WindowScratch::Account& account = scratch_.accounts[entry.from][is_strict(*entry.packet)];
    account.held =
        either<Bytes>(account.busy_until > now, account.held, 0) + cells_of_arrival(entry);
    account.busy_until = std::max(account.busy_until,
                                  either(entry.has_left(), entry.key, WindowScratch::kWindowEnd));
    is_over |= account.held > account.most;
  }
  return is_over;
}

void Switch::ByPort::replay_buffer(std::span<const std::uint32_t> buffered) {
  std::vector<const Entry*>& departures = scratch_.departures;
  departures.clear();
  for (const auto& both : scratch_.lines) {
    for (const Line& line : both) {
      for (const Entry& entry : line.sent_from_store()) departures.push_back(&entry);
    }
  }
  for (const std::uint32_t index : buffered) {
    if (const Entry* entry = scratch_.arrivals[index]; entry->has_left())
      departures.push_back(entry);
  }
  std::ranges::sort(departures, std::greater{}, &Entry::key);
  for (const std::uint32_t index : buffered) {
    const Entry& entry = *scratch_.arrivals[index];
    const Packet& packet = *entry.packet;
    const Time now = batch_[index].time;
    for (; !departures.empty() && time_of(departures.back()->key) <= now; departures.pop_back())
      release(*departures.back());
    if (is_lossless(packet.traffic_class)) {
      switch_.buffer_.admit_lossless<Models::usual>(packet, entry.from, packet.traffic_class,
                                                    switch_.in_cells(packet), now);
    } else {
      take(entry);
    }
  }
  for (const Entry* entry : departures) release(*entry);
}

}  // namespace netweave
