// A receiver-driven control for the tests: the receiver grants all of one flow before the next.
#include <map>

#include "transport/cc/congestion_control.hpp"

namespace {
using namespace netweave;

class GrantedSender final : public CongestionControl {
 public:
  GrantedSender(Counter backlog, const ConnectionFacts& connection)
      : backlog_(backlog), host_(connection.src) {}

  // Only the first packet leaves without credit.
  void on_send(Time /*now*/, Bytes bytes) override {
    sent_ += bytes;
    is_held = sent_ >= granted_;
  }
  void on_grant(Bytes granted) override {
    granted_ = granted;
    is_held = sent_ >= granted_;
  }
  [[nodiscard]] Bytes credit_wanted(Bytes backlog, int /*sharing*/) const override {
    backlog_.add(host_, sent_ + backlog);
    return sent_ + backlog;
  }

 private:
  Counter backlog_;
  HostId host_;
  Bytes sent_ = 0;
  Bytes granted_ = 0;
};

struct Request final : InboundState {
  bool is_known = false;
};

class OneAtATime final : public ReceiverControl {
 public:
  explicit OneAtATime(Rate rate) : rate_(static_cast<double>(rate)) {}

  bool on_packet(const Packet& packet, InboundState& state, Time /*now*/) override {
    if (std::exchange(static_cast<Request&>(state).is_known, true)) return false;
    wanted_[packet.connection] = packet.byte_count;
    return !std::exchange(is_granting_, true);
  }

  Grant next_grant(Time now) override {
    is_granting_ = !wanted_.empty();
    if (!is_granting_) return {};
    const auto [connection, bytes] = *wanted_.begin();
    wanted_.erase(connection);
    return {connection, bytes,
            now + static_cast<Time>(time_for(static_cast<double>(bytes), rate_))};
  }

 private:
  double rate_;
  std::map<ConnectionId, Bytes> wanted_;
  bool is_granting_ = false;
};

std::unique_ptr<ReceiverControl> make_receiver(const ReceiverFacts& facts) {
  return std::make_unique<OneAtATime>(facts.line_rate);
}

CongestionScheme make(const Settings& settings, const TransportFacts& /*facts*/) {
  return {.create = control_factory<GrantedSender>(settings.counter(settings.text("counter"))),
          .receiver = ReceiverScheme{make_receiver, [] { return std::make_unique<Request>(); }}};
}

const Registration<CongestionMaker> registration{
    {.category = "cc",
     .kind = "one_at_a_time",
     .help = "The receiver grants whole flows in turn.",
     .parameters = {{"counter", Type::text, "most_wanted", "The counter to ask for"}},
     .outputs = {{"most_wanted", Unit::bytes, "The most credit that a sender wanted",
                  OutputKind::peak}}},
    make};

}  // namespace
