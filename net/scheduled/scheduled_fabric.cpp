// A scheduled fabric, after Zilberman, Bracha and Schzukin, "Stardust", NSDI 2019.
#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "net/faults/fault.hpp"
#include "net/links/physical_layer.hpp"
#include "net/scheduled/fabric_adapter.hpp"
#include "net/switch/architecture.hpp"
#include "net/switch/ingress_queues.hpp"
#include "net/topologies/blueprint.hpp"

namespace netweave {
namespace {

// NOLINTNEXTLINE(misc-multiple-inheritance): the bases hold no state
class ScheduledFabric final : public SwitchArchitecture, public IngressQueues {
 public:
  explicit ScheduledFabric(const Settings& settings)
      : settings_(settings),
        options_{.credit = settings.size("credit"),
                 .window =
                     settings.has("window") ? std::optional(settings.size("window")) : std::nullopt,
                 .unscheduled = read_classes(settings, "unscheduled"),
                 .has_voqs_by_port = settings.text("voqs") == "port",
                 .reassembly_timeout = settings.time("reassembly_timeout"),
                 .credits = settings.counter("credits"),
                 .timeouts = settings.counter("reassembly_timeouts"),
                 .peak_voq = settings.counter("peak_voq_bytes"),
                 .peak_reassembly = settings.counter("peak_reassembly_bytes")} {
    if (const auto reconvergence = settings.scenario_section("reconvergence"))
      learning_delay_ = reconvergence->time("global");
  }

  void shape(Blueprint& blueprint) const override {
    const auto is_switch = [&](NodeId node) {
      return !blueprint.nodes[node].is_host && blueprint.nodes[node].server == kNoId;
    };
    for (const char* key : {"cell", "cell_header", "speedup"})
      settings_.if_unread(key, "no link joins two switches");
    std::set<Rate> rates;
    for (auto& [one, other, spec] : blueprint.cables) {
      if (!is_switch(one) || !is_switch(other)) continue;
      spec.cells = {static_cast<std::uint16_t>(settings_.size("cell")),
                    static_cast<std::uint16_t>(settings_.size("cell_header"))};
      // The speed-up stands for more lanes, which reach as far as the others.
      spec.makeup.medium = medium_of(spec);
      spec.rate = std::min<Rate>(
          std::llround(static_cast<double>(spec.rate) * settings_.number("speedup")), kFastestRate);
      rates.insert(spec.rate);
    }
    for (const Rate rate : rates) settings_.note("speedup", "links of " + format_rate(rate));
  }

  void fit(const FabricPlan& plan) override {
    if (plan.host_model().direct_routes != nullptr)
      settings_.fail("", "a scheduled fabric needs a Clos, and this topology is a direct network");
    layout_ = std::make_unique<ScheduledLayout>(plan);
    refuse_transit_leaves(plan.network(), plan.network_routes().longest_route());
    const std::size_t control_ports = kControlPortsOfASwitch * layout_->switches().size();
    for (const NodeId node : layout_->switches()) {
      check_switch(plan.model_of(node), layout_->is_leaf(node));
      if (plan.network().links_from(node).size() + control_ports > kLinkFrameBit) {
        settings_.fail("", fmt::format("{} switches are too many for one scheduled fabric",
                                       layout_->switches().size()));
      }
    }
  }

  // A request goes to the egress leaf, and a credit comes back.
  [[nodiscard]] Time entry_wait(HostId src, HostId dst, unsigned traffic_class) const override {
    if ((options_.unscheduled & class_bit(traffic_class)) != 0) return 0;
    return 2 * layout_->crossing(src, dst);
  }

  // A slower link needs no weight there, as it shares a pool with the others.
  [[nodiscard]] Spreading spreading(const FaultPlan& faults, Time now) const override {
    std::vector<LinkFault> outages;
    std::ranges::copy_if(faults.links, std::back_inserter(outages), [](const LinkFault& fault) {
      return fault.effect == LinkFault::Effect::down;
    });
    return [this, now, known = std::make_shared<Reachability>(*layout_, outages, learning_delay_)](
               NodeId node, HostId dst, std::span<const PortId> candidates,
               std::vector<double>& by_port) {
      known->weigh_ports(node, layout_->any_leaf_of(dst), now, by_port);
      if (std::ranges::any_of(candidates, [&](PortId port) { return by_port[port] > 0; })) return;
      std::ranges::fill(by_port, 1);
    };
  }

  [[nodiscard]] std::optional<std::uint32_t> queue_of(const Link& entry,
                                                      unsigned traffic_class) const override {
    if ((options_.unscheduled & class_bit(traffic_class)) != 0) return std::nullopt;
    return options_.has_voqs_by_port ? layout_->plan().topology().link_id(entry.src, entry.src_port)
                                     : entry.dst;
  }

  [[nodiscard]] bool is_member(NodeId node) const override {
    return layout_->index_of(node) != kNoId;
  }

  // A lone VOQ gets half of the window, which must last for a round trip.
  [[nodiscard]] std::optional<Throttle> throttle(Bytes largest_packet) const override {
    if (!options_.window || layout_->longest_crossing() == 0) return std::nullopt;
    const Topology& network = layout_->plan().network();
    Rate fastest = 0;
    for (const HostId host : network.hosts()) {
      for (const ScheduledLayout::Exit& exit : layout_->exits(host))
        fastest = std::max(fastest, network.links_from(exit.leaf)[exit.port].spec.rate);
    }
    const Bytes least = 2 * options_.round_trip(*layout_, fastest, largest_packet);
    if (*options_.window >= least) return std::nullopt;
    return Throttle{settings_, "window", least};
  }

  [[nodiscard]] SwitchFactory switches(const FaultPlan& faults,
                                       const Partition& partition) const override {
    return
        [domain = std::make_shared<ScheduledDomain>(options_, *layout_, partition, faults.links,
                                                    learning_delay_)](
            Wiring wiring, const SwitchModel& model, const SwitchPlan& plan, const Routes& routes,
            const TrafficFacts& traffic, std::uint64_t seed) -> std::unique_ptr<Switch> {
          if (domain->layout.is_leaf(wiring.id)) {
            return std::make_unique<FabricAdapter>(std::move(wiring), model, plan, routes, traffic,
                                                   seed, domain);
          }
          return std::make_unique<FabricElement>(std::move(wiring), model, plan, routes, traffic,
                                                 seed, domain);
        };
  }

 private:
  void refuse_transit_leaves(const Topology& network, std::span<const LinkId> route) const {
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      const Link& in = network.links()[route[hop - 1]];
      if (in.spec.cells.is_used() && network.links()[route[hop]].spec.cells.is_used() &&
          layout_->is_leaf(in.dst)) {
        settings_.fail("", fmt::format("a scheduled fabric needs a Clos, and here a route leads "
                                       "through {}, which has hosts",
                                       network.name(in.dst)));
      }
    }
  }

  static void check_switch(const SwitchModel& model, bool is_leaf) {
    const Settings& keys = model.settings;
    const std::string routing = keys.section("routing").kind();
    if (routing != "auto" && routing != "ecmp")
      keys.fail("routing", "a scheduled fabric sprays its cells itself; leave this key out");
    keys.section("routing").ignore("hash", "a scheduled fabric sprays its cells");
    if (model.flow_control.kind == FlowControl::Kind::credit)
      keys.fail("flow_control", "must be pfc or none in a scheduled fabric");
    if (model.aggregation) {
      keys.fail("aggregation",
                "a scheduled fabric cannot reduce in the network, as the algorithm sharp needs");
    }
    if (is_leaf && model.cut_through != 0) {
      keys.fail("forwarding",
                "the leaves of a scheduled fabric store whole packets; only the tiers above them "
                "can cut through");
    }
    if (is_leaf && keys.section("scheduler").kind() != "weighted")
      keys.fail("scheduler", "a scheduled fabric's credits follow only 'strict' and 'weights'");
  }

  Settings settings_;
  ScheduledOptions options_;
  Time learning_delay_ = 0;
  std::unique_ptr<ScheduledLayout> layout_;
};

const Registration<ArchitectureMaker> scheduled_fabric{
    {.category = "architecture",
     .kind = "scheduled",
     .help = "After Stardust (Zilberman et al., 2019), as in Jericho and Ramon: packets wait at "
             "their first leaf for the last port's credit, cross as cells over all links, and are "
             "put back in order.",
     .parameters =
         {
             {"cell", Type::size, "256B", "The most of a packet that one cell carries",
              "16B..16KiB"},
             {"cell_header", Type::size, "8B", "Added to each cell on links between switches",
              "0..256B"},
             {"speedup", Type::number, "1",
              "Multiplies the rate of the links between switches, and so their price and power",
              "1..4"},
             {"credit", Type::size, "8KiB", "The most that one turn gives a VOQ", "256B..16MiB"},
             {"voqs", Type::choice, "port",
              "Whether each ingress port or each leaf has a VOQ for an egress port and class, and "
              "so an equal share of it",
              "port leaf"},
             {"window", Type::size, "auto",
              "Credit of one port and class whose data may be on its way, of which a lone VOQ gets "
              "half; auto is about six round trips of a credit",
              "1B..1TB"},
             {"unscheduled", Type::integer, "[7]", "Classes that need no credit", "0..7", true},
             {"reassembly_timeout", Type::time, "10us",
              "From a loss in the fabric until the packets behind it go on", "1ns..1s"},
         },
     .outputs =
         {
             {"credits", Unit::none, "Credits given"},
             {"reassembly_timeouts", Unit::none, "Packets that an egress leaf gave up waiting for"},
             {"peak_voq_bytes", Unit::bytes, "The most that one VOQ held", OutputKind::peak},
             {"peak_reassembly_bytes", Unit::bytes,
              "The most that one leaf held to put packets in order", OutputKind::peak},
         }},
    [](const Settings& settings) -> std::unique_ptr<SwitchArchitecture> {
      return std::make_unique<ScheduledFabric>(settings);
    }};

}  // namespace
}  // namespace netweave
