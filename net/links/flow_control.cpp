#include "net/links/flow_control.hpp"

#include <algorithm>
#include <array>

namespace netweave {
namespace {

constexpr Bytes kPauseQuantum = 64;

// The values are from IEEE 802.3, 31B.3.7, which SONiC also uses to size its headroom. A rate
// between two entries takes the faster one's value.
std::int64_t response_quanta(Rate rate) {
  constexpr std::array<std::pair<Rate, std::int64_t>, 8> kUpTo{{{100 * kMbps, 1},
                                                                {kGbps, 2},
                                                                {10 * kGbps, 67},
                                                                {25 * kGbps, 80},
                                                                {40 * kGbps, 118},
                                                                {50 * kGbps, 147},
                                                                {100 * kGbps, 394},
                                                                {200 * kGbps, 453}}};
  for (const auto& [most, quanta] : kUpTo) {
    if (rate <= most) return quanta;
  }
  return 905;
}

std::optional<Depth> optional_depth(const Settings& settings, std::string_view key) {
  return settings.has(key) ? std::optional(settings.depth(key)) : std::nullopt;
}

FlowControl make_none(const Settings& /*settings*/) { return {}; }

FlowControl make_pfc(const Settings& settings) {
  FlowControl pfc{.kind = FlowControl::Kind::pfc,
                  .lossless = read_classes(settings, "classes"),
                  .headroom = optional_depth(settings, "headroom"),
                  .reserve = optional_depth(settings, "reserve"),
                  .xon_offset = optional_depth(settings, "xon_offset"),
                  .quanta = settings.integer("quanta")};
  if (settings.has("response")) pfc.response = settings.time("response");
  if (settings.has("watchdog")) {
    const Settings watchdog = settings.section("watchdog");
    pfc.watchdog = {watchdog.time("detect"), watchdog.time("restore")};
  }
  return pfc;
}

FlowControl make_credit(const Settings& settings) {
  return {.kind = FlowControl::Kind::credit,
          .lossless = 0xff,
          .credits = optional_depth(settings, "credits"),
          .credit_block = settings.size("block")};
}

const SectionRegistration section{{
    .name = "flow_control",
    .help = "How a switch or NIC keeps its neighbours from overrunning it.",
    .default_kind = "pfc",
}};

const SectionRegistration watchdog_section{{
    .name = "watchdog",
    .help = "Breaks pause storms and deadlocks by dropping a queue that stays paused.",
    .parameters =
        {
            {"detect", Type::time, "200ms", "How long a queue may be paused without a break",
             "1us..1000s"},
            {"restore", Type::time, "200ms", "How long its packets are then dropped", "0..1000s"},
        },
    .can_be_off = true,
}};

const Registration<FlowControlMaker> none{
    {.category = "flow_control", .kind = "none", .help = "Lossy: a full queue overflows."},
    make_none};

const Registration<FlowControlMaker> pfc{
    {.category = "flow_control",
     .kind = "pfc",
     .help = "Priority flow control (IEEE 802.1Qbb): pauses one class of the sender.",
     .parameters =
         {
             {"classes", Type::integer, "[0, 1, 2, 3, 4, 5, 6, 7]", "The lossless classes", "0..7",
              true},
             {"headroom", Type::depth, "auto",
              "Per port and class, for what arrives after a pause; auto is just enough"},
             {"reserve", Type::depth, "auto",
              "Per port and class, used before the shared buffer; auto is 4 packets"},
             {"xon_offset", Type::depth, "auto",
              "How far below the pause threshold traffic resumes; auto is 3 packets"},
             {"quanta", Type::integer, "65535",
              "Length of a pause in 512 bit times; it is refreshed halfway", "4..65535"},
             {"response", Type::time, "auto",
              "How long a sender takes to obey a pause or resume; auto is what IEEE 802.3 allows "
              "at the link's rate, such as 1.16us at 400Gbps",
              "0..1s"},
             {"watchdog", Type::section, "off", "Drops a queue that stays paused", "watchdog"},
         }},
    make_pfc};

const Registration<FlowControlMaker> credit{
    {.category = "flow_control",
     .kind = "credit",
     .help = "InfiniBand-style credits, per link and class (virtual lane).",
     .parameters =
         {
             {"credits", Type::depth, "auto",
              "Receive buffer per port and class; auto is twice what keeps the link full"},
             {"block", Type::size, "64B", "A packet costs whole blocks", "1B..1MiB"},
         }},
    make_credit};

}  // namespace

Bytes FlowControl::costliest_packet(const TrafficFacts& traffic) const {
  return divide_up(traffic.largest_packet, credit_block) * credit_block;
}

// Headroom covers what follows the packet that crossed the threshold: a packet ahead of the pause
// frame, the frame, its flight, the sender's response, the packet that the sender has begun, and
// that packet's flight.
Bytes FlowControl::headroom_needed(Rate rate, Time loop, const TrafficFacts& traffic) const {
  return bytes_in(loop + response_time(rate), rate) + (3 * traffic.largest_packet) +
         (2 * kLinkFrameBytes);
}

Bytes FlowControl::credits_to_fill(Rate rate, Time loop, const TrafficFacts& traffic) const {
  const std::int64_t packets = divide_up(bytes_in(loop, rate), traffic.largest_packet) + 2;
  return packets * costliest_packet(traffic);
}

Bytes FlowControl::credits_for(Rate rate, Time loop, const TrafficFacts& traffic) const {
  if (credits) return traffic.depth(*credits, rate) / credit_block * credit_block;
  return std::max(2 * credits_to_fill(rate, loop, traffic),
                  least_credit_packets * costliest_packet(traffic));
}

Bytes FlowControl::credit_batch(Rate rate, Time loop, const TrafficFacts& traffic) const {
  const Bytes all = credits_for(rate, loop, traffic);
  return std::clamp<Bytes>((all - credits_to_fill(rate, loop, traffic)) / 2, 0, all / 4);
}

Time FlowControl::pause_time(Rate rate) const { return time_for(quanta * kPauseQuantum, rate); }

Time FlowControl::response_time(Rate rate) const {
  if (kind != Kind::pfc) return 0;
  return response.value_or(time_for(response_quanta(rate) * kPauseQuantum, rate));
}

ClassMask read_classes(const Settings& settings, std::string_view key) {
  ClassMask mask = 0;
  for (const std::int64_t number : settings.integers(key)) {
    mask |= class_bit(static_cast<unsigned>(number));
  }
  return mask;
}

}  // namespace netweave
