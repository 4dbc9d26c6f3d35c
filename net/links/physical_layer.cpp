// The default latencies and reaches are illustrative; docs/fabrics.md lists them.
#include "net/links/physical_layer.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

constexpr Time kFlightPerMillimetre = 5;  // two thirds of the speed of light
constexpr Time kSerdes = 30 * kNanosecond;
constexpr Time kFec = 100 * kNanosecond;
constexpr Rate kSlowestWithFec = 25 * kGbps;
constexpr Time kRetimedOptics = 100 * kNanosecond;
constexpr Time kLinearOptics = 2 * kNanosecond;
constexpr auto kMediumNames =
    std::to_array<std::string_view>({"auto", "copper", "dsp", "lpo", "cpo"});

// Faster links use faster lanes, which lose more in each metre.
std::uint32_t copper_reach(Rate rate) {
  if (rate <= 100 * kGbps) return 5000;
  if (rate <= 200 * kGbps) return 3000;
  return rate <= 800 * kGbps ? 2000 : 1000;
}

bool is_beyond_copper(const LinkSpec& spec) {
  return spec.makeup.millimetres > copper_reach(spec.rate);
}

// Returns every part of the delay except the cable's.
DelayParts added_parts(const LinkSpec& spec) {
  const LinkMakeup& makeup = spec.makeup;
  const auto part = [&](std::int32_t given, Time typical) -> Time {
    if (given != LinkMakeup::kAuto) return given;
    return makeup.delay_follows_length ? typical : 0;
  };
  const Medium medium = medium_of(spec);
  const Time optics = medium == Medium::dsp ? kRetimedOptics : kLinearOptics;
  return {.serdes = part(makeup.serdes, kSerdes),
          .optics = part(makeup.optics, medium == Medium::copper ? 0 : optics),
          .fec = part(makeup.fec, spec.rate < kSlowestWithFec ? 0 : kFec),
          .encryption = makeup.encryption};
}

Time added_delay(const LinkSpec& spec) {
  const DelayParts parts = added_parts(spec);
  return parts.serdes + parts.optics + parts.fec + parts.encryption;
}

struct LatencyKey {
  std::string_view name;
  std::int32_t LinkMakeup::* part;
};
constexpr auto kLatencyKeys = std::to_array<LatencyKey>({{"serdes_latency", &LinkMakeup::serdes},
                                                         {"optics_latency", &LinkMakeup::optics},
                                                         {"fec_latency", &LinkMakeup::fec}});

void read_medium(const Settings& link, LinkSpec& spec) {
  Medium& medium = spec.makeup.medium;
  if (link.has("medium")) {
    medium = static_cast<Medium>(std::ranges::find(kMediumNames, link.text("medium")) -
                                 kMediumNames.begin());
  }
  if (medium != Medium::copper || !is_beyond_copper(spec)) return;
  if (link.has("medium")) {
    link.warn("medium", fmt::format("passive copper reaches about {} at {}, and the length is {}",
                                    format_length(copper_reach(spec.rate)), format_rate(spec.rate),
                                    format_length(spec.makeup.millimetres)));
  } else if (link.has("length")) {
    medium = Medium::automatic;
  }
}

void read_encryption(const Settings& link, LinkSpec& spec) {
  if (link.has("encryption")) {
    const Settings encryption = link.section("encryption");
    spec.makeup.encryption = static_cast<std::int32_t>(encryption.time("latency"));
    spec.frame_overhead = encryption.size("overhead");
  } else if (link.text("encryption") == "off") {
    spec.makeup.encryption = 0;
    spec.frame_overhead = 0;
  }
}

// `own` comes first, and its keys replace those of the same name.
std::vector<Parameter> link_parameters(std::vector<Parameter> own) {
  const std::vector<Parameter> common{
      {"rate", Type::rate, "auto", "In each direction", "1Mbps..100Tbps"},
      {"delay", Type::time, "auto", "One way, in place of the delay that a length gives", "0..10s"},
      {"length", Type::length, "auto",
       "Of the cable; it gives the delay, in place of an inherited one", "1cm..4000km"},
      {"medium", Type::choice, "auto",
       "Copper, or optics with a DSP, linear or co-packaged; auto is copper within its reach, "
       "else dsp",
       "copper dsp lpo cpo"},
      {"serdes_latency", Type::time, "auto",
       "Of both ends; auto is 30ns where the length gives the delay, else 0", "0..1ms"},
      {"optics_latency", Type::time, "auto",
       "Of both ends; auto follows the medium where the length gives the delay, else 0", "0..1ms"},
      {"fec_latency", Type::time, "auto",
       "Of error correction; auto is 100ns from 25Gbps up where the length gives the delay, else 0",
       "0..1ms"},
      {"bit_error_rate", Type::number, "auto", "After error correction", "0..1"},
      {"encryption", Type::section, "auto", "On, off, or its latency and overhead", "encryption"},
  };
  for (const Parameter& parameter : common) {
    if (std::ranges::count(own, parameter.name, &Parameter::name) == 0) own.push_back(parameter);
  }
  return own;
}

const SectionRegistration link_section{{
    .name = "link",
    .help = "A full-duplex link. With neither a delay nor a length, its delay is 1us.",
    .parameters = link_parameters({
        {"rate", Type::rate, "100Gbps", "In each direction", "1Mbps..100Tbps"},
        {"bit_error_rate", Type::number, "0", "After error correction", "0..1"},
        {"encryption", Type::section, "off", "On, off, or its latency and overhead", "encryption"},
    }),
    .displaces = {{"length", "delay"}},
}};

const SectionRegistration uplink_section{{
    .name = "uplink",
    .help = "A link between switches. What it leaves out is as in topology.link.",
    .parameters = link_parameters({}),
    .displaces = {{"length", "delay"}},
}};

const SectionRegistration encryption_section{{
    .name = "encryption",
    .help = "Encryption of each frame on a link, as by MACsec.",
    .parameters =
        {
            {"latency", Type::time, "100ns", "Of both ends; added to the delay", "0..1ms"},
            {"overhead", Type::size, "32B", "Added to every packet", "0..256B"},
        },
    .can_be_off = true,
}};

}  // namespace

DelayParts delay_parts(const LinkSpec& spec) {
  DelayParts parts = added_parts(spec);
  parts.cable = spec.delay - added_delay(spec);
  return parts;
}

Medium medium_of(const LinkSpec& spec) {
  if (spec.makeup.medium != Medium::automatic || spec.makeup.millimetres == 0) {
    return spec.makeup.medium;
  }
  return is_beyond_copper(spec) ? Medium::dsp : Medium::copper;
}

std::string_view name_of(Medium medium) {
  return kMediumNames.at(static_cast<std::size_t>(medium));
}

LinkSpec describe_link(const Settings& link, const LinkSpec& base) {
  LinkSpec spec = base;
  LinkMakeup& makeup = spec.makeup;
  makeup.is_described = true;
  Time cable = delay_parts(base).cable;
  if (link.has("rate")) spec.rate = link.rate("rate");
  if (link.has("length")) {
    makeup.millimetres = static_cast<std::uint32_t>(parse_length(link.text("length")));
    makeup.delay_follows_length = true;
    cable = makeup.millimetres * kFlightPerMillimetre;
  }
  if (link.has("delay")) {
    makeup.delay_follows_length = false;
    cable = link.time("delay");
  }
  for (const auto& [key, part] : kLatencyKeys) {
    if (link.has(key)) makeup.*part = static_cast<std::int32_t>(link.time(key));
  }
  if (link.has("bit_error_rate")) spec.bit_error_rate = link.number("bit_error_rate");
  read_medium(link, spec);
  read_encryption(link, spec);
  spec.delay = cable + added_delay(spec);
  return spec;
}

Config link_keys(const LinkSpec& spec) {
  const LinkMakeup& makeup = spec.makeup;
  Config keys = Config::map();
  const auto set = [&](std::string_view key, std::string_view text) {
    keys.set(key, Config::scalar(std::string(text)));
  };
  set("rate", format_rate(spec.rate));
  if (!makeup.delay_follows_length) set("delay", format_time(delay_parts(spec).cable));
  if (makeup.millimetres != 0) set("length", format_length(makeup.millimetres));
  if (makeup.medium != Medium::automatic) set("medium", name_of(makeup.medium));
  for (const auto& [key, part] : kLatencyKeys) {
    if (makeup.*part != LinkMakeup::kAuto) set(key, format_time(makeup.*part));
  }
  if (spec.bit_error_rate != 0) set("bit_error_rate", fmt::format("{}", spec.bit_error_rate));
  if (makeup.encryption != 0 || spec.frame_overhead != 0) {
    Config& encryption = keys.set("encryption", Config::map());
    encryption.set("latency", Config::scalar(format_time(makeup.encryption)));
    encryption.set("overhead", Config::scalar(format_size(spec.frame_overhead)));
  }
  return keys;
}

std::vector<Parameter> with_uplink_keys(std::vector<Parameter> own) {
  return link_parameters(std::move(own));
}

LinkSpec with_makeup_of(const LinkSpec& model, const LinkSpec& plain) {
  LinkSpec spec = model;
  spec.rate = plain.rate;
  spec.loss = plain.loss;
  spec.makeup.delay_follows_length = false;
  spec.delay = plain.delay + added_delay(spec);
  return spec;
}

}  // namespace netweave
