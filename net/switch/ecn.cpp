#include "net/switch/ecn.hpp"

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

const SectionRegistration section{{
    .name = "ecn",
    .help = "Marking of data packets by the length of their egress queue.",
    .parameters =
        {
            {"kmin", Type::depth, "auto",
             "No marks up to here; auto is 32us (400 KB at 100 Gb/s), stretched by a round trip "
             "beyond 20us"},
            {"kmax", Type::depth, "auto",
             "Every packet is marked above this; auto is 128us, stretched likewise"},
            {"pmax", Type::number, "0.2", "The probability just below kmax", "0..1"},
            {"at", Type::choice, "dequeue", "When the queue is looked at", "enqueue dequeue"},
            {"last_hop", Type::flag, "auto",
             "Whether ports that lead to hosts mark; auto is unless all receivers grant credit"},
            {"by_rate", Type::section, "[]", "Other values for ports of certain rates",
             "ecn_by_rate", true},
        },
    .can_be_off = true,
}};

const SectionRegistration by_rate_section{{
    .name = "ecn_by_rate",
    .help = "The marking curve of the ports of one rate.",
    .parameters =
        {
            {"rate", Type::rate, "", "The ports that it applies to"},
            {"kmin", Type::depth, "", "As ecn.kmin"},
            {"kmax", Type::depth, "", "As ecn.kmax"},
            {"pmax", Type::number, "", "As ecn.pmax", "0..1"},
        },
}};

}  // namespace

EcnCurve read_ecn(const Settings& ecn, Rate rate, bool leads_to_host, const TrafficFacts& traffic) {
  const bool marks_last_hop =
      ecn.has("last_hop") ? ecn.flag("last_hop") : !traffic.receivers_grant_credit;
  if (leads_to_host && !marks_last_hop) return {};
  Settings source = ecn;
  for (const Settings& entry : ecn.sections("by_rate")) {
    if (entry.rate("rate") == rate) source = entry;
  }
  const auto threshold = [&](std::string_view key, Time usual) {
    return source.has(key) ? traffic.depth(source.depth(key), rate)
                           : bytes_in(stretched(usual, traffic.round_trip), rate);
  };
  const EcnCurve curve{threshold("kmin", 32 * kMicrosecond), threshold("kmax", 128 * kMicrosecond),
                       source.number("pmax")};
  if (curve.kmax < curve.kmin) {
    source.fail("kmax",
                fmt::format("is {} at {}, below kmin of {}; set both", format_size(curve.kmax),
                            format_rate(rate), format_size(curve.kmin)));
  }
  ecn.note("kmin", fmt::format("{} at {}", format_size(curve.kmin), format_rate(rate)));
  ecn.note("kmax", fmt::format("{} at {}", format_size(curve.kmax), format_rate(rate)));
  return curve;
}

}  // namespace netweave
