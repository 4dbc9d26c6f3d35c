// Sizes a rail fabric from its switches' radix.
#include <algorithm>

#include "core/format.hpp"
#include "net/topologies/rail_fabric.hpp"

namespace netweave {
namespace {

constexpr std::int64_t kUsualRadix = 64;

// The most parallel links, dividing `links`, of which `peers` fit on `ports`; 0 when none do.
std::int64_t widest_bundle(std::int64_t links, std::int64_t peers, std::int64_t ports) {
  std::int64_t bundle = std::min(links, ports / peers);
  while (bundle > 0 && links % bundle != 0) --bundle;
  return bundle;
}

std::int64_t thinned(double links, double oversubscription) {
  return std::max<std::int64_t>(1, std::llround(std::ceil((links / oversubscription) - 1e-9)));
}

class Sizer {
 public:
  Sizer(const Settings& settings, const RailShape& start)
      : settings_(settings),
        start_(start),
        tiers_(settings.has("tiers") ? settings.integer("tiers") : 0) {
    const LinkSpec link = read_link(settings, "link");
    uplinks_per_downlink_ = static_cast<double>(link.rate) /
                            static_cast<double>(read_uplink(settings, "uplink", link).rate);
  }

  // Nothing when switches of this radix are too small.
  [[nodiscard]] std::optional<RailShape> with_radix(std::int64_t radix) const {
    RailShape shape = start_;
    const std::int64_t ports_per_server = shape.slots_per_server * shape.server.nic_ports;
    // A lone leaf needs no uplinks, so it can give all its ports to servers.
    const bool one_leaf_will_do = tiers_ == 0 && shape.rails == 1 && shape.wiring.tors == 1 &&
                                  shape.servers * ports_per_server <= radix &&
                                  settings_.number("oversubscription") == 1 &&
                                  !settings_.has("servers_per_pod");
    const std::int64_t usual =
        tiers_ == 1 || one_leaf_will_do ? shape.servers : radix / 2 / ports_per_server;
    shape.servers_per_leaf =
        std::min(shape.servers,
                 settings_.has("servers_per_leaf") ? settings_.integer("servers_per_leaf") : usual);
    if (shape.servers_per_leaf == 0) return std::nullopt;
    const std::int64_t units = divide_up(shape.servers, shape.servers_per_leaf);
    shape.groups = shape.groups_per_pod = units * shape.rails;
    const std::int64_t down = shape.servers_per_leaf * ports_per_server;
    if (shape.groups == 1 && tiers_ <= 1)
      return down <= radix ? std::optional(shape) : std::nullopt;

    const std::int64_t up = thinned(static_cast<double>(down) * uplinks_per_downlink_,
                                    settings_.number("oversubscription"));
    if (tiers_ == 1 || down + up > radix) return std::nullopt;
    const bool wants_pods = tiers_ == 3 || (tiers_ == 0 && settings_.has("servers_per_pod"));
    shape.leaf_bundle = wants_pods ? 0 : widest_bundle(up, shape.leaves(), radix);
    if (shape.leaf_bundle == 0 && (tiers_ == 2 || !add_cores(shape, radix, up)))
      return std::nullopt;
    shape.spines_per_pod = up / shape.leaf_bundle;
    return shape;
  }

 private:
  bool add_cores(RailShape& shape, std::int64_t radix, std::int64_t leaf_uplinks) const {
    std::int64_t units = radix / 2 / (shape.rails * shape.wiring.tors);
    if (settings_.has("servers_per_pod")) {
      const std::int64_t servers = settings_.integer("servers_per_pod");
      if (servers % shape.servers_per_leaf != 0) {
        settings_.fail(
            "servers_per_pod",
            fmt::format("must be a multiple of the {} servers on a leaf", shape.servers_per_leaf));
      }
      units = servers / shape.servers_per_leaf;
    }
    shape.groups_per_pod = std::min(shape.groups, units * shape.rails);
    if (shape.groups_per_pod == 0) return false;
    shape.pods = divide_up(shape.groups, shape.groups_per_pod);
    const std::int64_t leaves = shape.groups_per_pod * shape.wiring.tors;
    const double thinning = settings_.number("core_oversubscription");
    const auto down_ports =
        static_cast<std::int64_t>((static_cast<double>(radix) * thinning / (thinning + 1)) + 1e-9);
    shape.leaf_bundle = widest_bundle(leaf_uplinks, leaves, down_ports);
    const std::int64_t up = thinned(static_cast<double>(leaves * shape.leaf_bundle), thinning);
    shape.spine_bundle = widest_bundle(up, shape.pods, radix);
    if (shape.leaf_bundle == 0 || shape.spine_bundle == 0) return false;
    shape.cores_per_spine = up / shape.spine_bundle;
    return true;
  }

  const Settings& settings_;
  RailShape start_;
  std::int64_t tiers_;  // 0 for as few as will do
  double uplinks_per_downlink_;
};

// Blames the server where `rails` comes from a preset, which its user has not written.
[[noreturn]] void refuse_rails(const Settings& topology, std::int64_t nics, std::int64_t rails) {
  const std::shared_ptr<const std::string>& source = topology.raw("rails").where.source;
  if (source == nullptr || !source->starts_with("preset "))
    topology.fail("rails", fmt::format("must divide a server's {} NICs", nics));
  const Settings server = topology.section("server");
  server.fail(server.has("nics") ? "nics" : "gpus",
              fmt::format("{0} NICs cannot be spread over the {1} rails of the {2}; set "
                          "topology.rails to a number that divides {0}",
                          nics, rails, *source));
}

void report(const Settings& settings, const RailShape& shape) {
  const int tiers = 1 + static_cast<int>(shape.spines() > 0) + static_cast<int>(shape.cores() > 0);
  settings.note("tiers", std::to_string(tiers));
  settings.note("servers_per_leaf", std::to_string(shape.servers_per_leaf));
  for (const auto& [key, needed] :
       {std::pair("oversubscription", 2), std::pair("core_oversubscription", 3)}) {
    if (tiers < needed && settings.number(key) != 1) {
      settings.warn(
          key, fmt::format("has no effect, since {} tier{} will do here; 'tiers' asks for more",
                           tiers, tiers == 1 ? "" : "s"));
    }
  }
  if (tiers < 3 && settings.has("servers_per_pod"))
    settings.warn("servers_per_pod", "has no effect without a third tier");
}

}  // namespace

Model rail_model(std::string_view kind, std::string_view help, std::vector<Parameter> own) {
  own.insert(own.begin(), {"servers", Type::integer, "", "Number of servers", "1..4000000"});
  own.insert(
      own.end(),
      {{"radix", Type::integer, "auto",
        "Ports of a switch; auto is 64, doubled until the servers fit", "2..32000"},
       {"tiers", Type::integer, "auto", "Auto is as few as will do", "1..3"},
       {"servers_per_leaf", Type::integer, "auto", "Auto fills half of a leaf's ports", "1.."},
       {"servers_per_pod", Type::integer, "auto",
        "With three tiers; auto fills half of a spine's ports", "1.."},
       {"oversubscription", Type::number, "1",
        "A leaf's bandwidth down over up; uplinks are rounded up", "0.01..1e4"},
       {"core_oversubscription", Type::number, "1", "The same for a spine", "0.01..1e4"},
       {"uplink", Type::section, "{}", "The links between switches", "uplink"}});
  return {.category = "topology",
          .kind = kind,
          .help = help,
          .parameters = std::move(own),
          .fallbacks = {{"server", "{}"}}};
}

RailShape shape_rails(const Settings& topology, RailWiring wiring) {
  const std::optional<ServerSpec> server = read_server(topology);
  if (!server) topology.fail("server", "cannot be off in this topology");
  RailShape start{.wiring = wiring,
                  .server = *server,
                  .servers = topology.integer("servers"),
                  .rails = 1,
                  .slots_per_server = 1};
  if (wiring.is_rail_only) {
    if (server->nics != server->gpus)
      topology.section("server").fail("nics", "a rail-only fabric needs a NIC for each GPU");
    start.wiring.planes = server->nics;
  } else {
    start.rails = topology.integer_or("rails", server->nics);
    if (server->nics % start.rails != 0) refuse_rails(topology, server->nics, start.rails);
    start.slots_per_server = server->nics / start.rails;
  }

  const Sizer sizer(topology, start);
  const bool is_fixed = topology.has("radix");
  for (std::int64_t radix = is_fixed ? topology.integer("radix") : kUsualRadix; radix <= kMostPorts;
       radix *= 2) {
    if (const std::optional<RailShape> shape = sizer.with_radix(radix)) {
      topology.note("radix", std::to_string(radix));
      report(topology, *shape);
      return *shape;
    }
    if (is_fixed) break;
  }
  topology.fail(
      is_fixed ? "radix" : "tiers",
      fmt::format("{} servers do not fit; allow more tiers or a higher radix", start.servers));
}

}  // namespace netweave
