// The sender's side of UEC's receiver credit, alone or around NSCC, with the behaviour of
// uet-htsim. The receiver's side is transport/cc/credit_pacer.cpp.
#include <algorithm>

#include "transport/cc/nscc.hpp"

namespace netweave {
namespace {

class Rccc final : public CongestionControl {
 public:
  // `inner` may be null.
  Rccc(Bytes most_credit, Bytes first_credit, Bytes packet,
       std::unique_ptr<CongestionControl> inner)
      : most_credit_(most_credit),
        packet_(packet),
        credit_(first_credit),
        inner_(std::move(inner)) {
    update();
  }

  void on_send(Time /*now*/, Bytes bytes) override {
    credit_ -= bytes;
    update();
  }
  void on_ack(const Ack& ack) override {
    if (inner_) inner_->on_ack(ack);
    stop_speculating();
  }
  void on_loss(const Loss& loss) override {
    if (inner_) inner_->on_loss(loss);
    stop_speculating();
  }
  void on_grant(Bytes granted) override {
    stop_speculating();
    credit_ = std::min(most_credit_, credit_ + granted - std::exchange(granted_, granted));
    update();
  }

  [[nodiscard]] Bytes credit_wanted(Bytes backlog, int sharing) const override {
    Bytes wanted = std::min(backlog, most_credit_);
    if (inner_) wanted = std::min(wanted, static_cast<Bytes>(window) + packet_);
    wanted -= credit_;
    // What is left of the first credit will lapse, so it must not count on it.
    if (is_speculating_ && backlog > 0) wanted = std::max(wanted, packet_);
    return granted_ + divide_up(std::max<Bytes>(wanted, 0), sharing);
  }

 private:
  void stop_speculating() {
    if (std::exchange(is_speculating_, false)) credit_ = std::min<Bytes>(credit_, 0);
    update();
  }
  void update() {
    is_held = credit_ <= 0;
    if (inner_) window = inner_->window;
  }

  Bytes most_credit_;
  Bytes packet_;
  Bytes credit_;
  Bytes granted_ = 0;
  bool is_speculating_ = true;
  std::unique_ptr<CongestionControl> inner_;
};

CongestionScheme with_credit(const Settings& settings, const TransportFacts& facts,
                             CongestionScheme scheme) {
  const Bytes most = settings.size_or(
      "max_credit", std::max(facts.packet, bytes_in(facts.round_trip, facts.fastest_host) * 3 / 2));
  const Bytes first = settings.size_or("initial_credit", most);
  scheme.credit = {.grant = settings.size_or("grant", std::max(16 * kKiB, facts.packet)),
                   .share = settings.number("share"),
                   .most_unasked = most};
  scheme.create = [most, first,
                   inner = std::move(scheme.create)](const ConnectionFacts& connection) {
    return std::make_unique<Rccc>(most, first, connection.packet,
                                  inner ? inner(connection) : nullptr);
  };
  return scheme;
}

CongestionScheme make_alone(const Settings& settings, const TransportFacts& facts) {
  CongestionScheme scheme = with_credit(settings, facts, {});
  scheme.ecn = kUecMarking;
  const bool adapts = settings.has("adapt") ? settings.flag("adapt") : facts.oversubscription > 1;
  settings.note("adapt", adapts ? "true" : "false");
  if (adapts && scheme.credit) {
    scheme.credit->adapt_period = facts.round_trip * 3 / 2;
    // Just under what the fabric carries for each host when all of them send.
    scheme.credit->least_fabric_share = std::max(0.01, 0.9 / facts.oversubscription);
  }
  return scheme;
}

CongestionScheme make_with_nscc(const Settings& settings, const TransportFacts& facts) {
  return with_credit(settings, facts, nscc_scheme(settings, facts, true));
}

std::vector<Parameter> with_credit_keys(std::vector<Parameter> own) {
  own.insert(
      own.end(),
      {{"max_credit", Type::size, "auto",
        "The most that a sender holds; auto is 1.5 bandwidth-delay products", "1B..1GiB"},
       {"initial_credit", Type::size, "auto",
        "Spent before the receiver first answers; auto is max_credit", "1B..1GiB"},
       {"grant", Type::size, "auto", "The most in one grant; auto is 16KiB, or one packet",
        "1B..1GiB"},
       {"share", Type::number, "0.99", "Of its line rate that a receiver grants", "0.001..1"}});
  return own;
}

const Registration<CongestionMaker> alone{
    {.category = "cc",
     .kind = "rccc",
     .help = "UEC's receiver credit: the receiver shares out its link.",
     .parameters = with_credit_keys(
         {{"adapt", Type::flag, "auto",
           "Whether receivers grant less on marks and trims in the fabric; auto is "
           "where that is oversubscribed"}})},
    make_alone};

const Registration<CongestionMaker> together{
    {.category = "cc",
     .kind = "nscc_rccc",
     .help = "Both of UEC's controls: credit for the receiver's link, and a window for the fabric.",
     .parameters = with_credit_keys(nscc_keys())},
    make_with_nscc};

}  // namespace
}  // namespace netweave
