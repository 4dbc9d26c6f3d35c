#include "engines/packet/hidden_keys.hpp"

#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"

namespace netweave {
namespace {

void explain_aggregation(const World& world, const SwitchModel& model) {
  const Config& keys = model.settings.config();
  // A file that spells out an InfiniBand network names SHARP as part of its equipment.
  const bool comes_with_the_network =
      model.flow_control.kind == FlowControl::Kind::credit &&
      keys.find("aggregation")->where.has_source_of(keys.find("flow_control")->where);
  if (comes_with_the_network ||
      !std::ranges::all_of(world.traffic.table().trees.trees, &Tree::is_in_server))
    return;
  model.settings.ignore("aggregation",
                        "no job reduces in the network; that takes the algorithm sharp, or "
                        "NCCL_COLLNET_ENABLE and a call for which the tuner chooses it");
}

void warn_of_capped_payload(const World& world, const SwitchModel& model) {
  const Settings aggregation = model.settings.section("aggregation");
  const Config& payload = *aggregation.config().find("payload");
  if (!payload.where.is_users() || !aggregation.has("payload")) return;
  Bytes largest = 0;
  for (const Tree& tree : world.traffic.table().trees.trees) {
    if (!tree.is_in_server) largest = std::max(largest, tree.payload);
  }
  if (largest == 0 || largest >= aggregation.size("payload")) return;
  aggregation.warn("payload", fmt::format("is capped at {}, by transport.mtu or by another "
                                          "switch of the tree",
                                          format_size(largest)));
}

bool heeds_marks(const World& world) {
  return std::ranges::any_of(world.traffic.table().profiles, [](const TransportProfile* profile) {
    return profile != nullptr && profile->cc.needs_marks;
  });
}

void explain_switch(const World& world, const SwitchModel& model) {
  const Settings& switches = model.settings;
  model.explain_queueing();
  switches.if_unread("trim_size", switches.path() + ".overflow is not trim");
  const ClassMask lossy = world.traffic.facts().data_classes & ~model.flow_control.lossless;
  if (model.trim_size != 0 && lossy == 0) {
    for (const char* key : {"overflow", "trim_size"})
      switches.ignore(key, switches.path() + ".flow_control makes the data lossless");
  }
  for (const Settings& program : switches.sections("programs")) {
    if (program.kind() == "switch_cnp" && !heeds_marks(world))
      program.warn("", "has no effect but its own traffic, as no congestion control heeds marks");
  }
  if (!model.aggregation) return;
  explain_aggregation(world, model);
  warn_of_capped_payload(world, model);
}

void explain_switches(const World& world) {
  const std::vector<const SwitchModel*> models = world.plan.switch_models();
  for (const SwitchModel* model : models) explain_switch(world, *model);

  const Settings shared = world.scenario.section("switch");
  const auto is_shared = [&](const SwitchModel* model) {
    return model->settings.path() == shared.path();
  };
  if (std::ranges::none_of(models, is_shared)) {
    const std::set<std::string_view> of_nics{"flow_control", "scheduler", "link_retry", "tiers",
                                             "architecture"};
    for (const Config& key : shared.config().children) {
      if (of_nics.contains(key.key)) continue;
      shared.ignore(key.key, models.empty() ? "there is no switch"
                                            : "no switch of switch.tiers makes use of it");
    }
  }
  const auto has_latency = [](const NodeSpec& node) { return node.is_host || node.latency != 0; };
  if (std::ranges::all_of(world.plan.network().nodes(), has_latency)) {
    for (const SwitchModel* model : models)
      model->settings.ignore("latency", "the topology's file gives each switch's latency");
  }
}

void explain_uplinks(const World& world) {
  const Settings topology = world.scenario.section("topology");
  const Topology& network = world.plan.network();
  const auto joins_switches = [&](const Link& link) {
    const auto is_switch = [&](NodeId node) {
      return !network.is_host(node) && network.nodes()[node].server == kNoId;
    };
    return is_switch(link.src) && is_switch(link.dst);
  };
  if (topology.config().find("uplink") != nullptr &&
      std::ranges::none_of(network.links(), joins_switches))
    topology.ignore("uplink", "no link joins two switches");
}

// A connection may ask for a class and for queue pairs of its own.
void explain_connections(const World& world) {
  const ConnectionTable& table = world.traffic.table();
  std::vector<ClassMask> classes(world.workloads.size());
  std::set<const Config*> split_as_configured;  // the transports' sections
  for (const Connection& connection : table.connections) {
    classes[connection.workload] |= class_bit(connection.traffic_class);
    const TransportProfile* profile = &world.traffic.transports().longest(connection.workload);
    // A collective has the configured number of queue pairs on each of a NIC's ports.
    const int configured = profile->paths.queue_pairs;
    if (connection.is_in_server || connection.qp_count == configured ||
        connection.qp_count == configured * table.profile_of(connection).route.nic.count)
      split_as_configured.insert(&profile->settings.config());
  }
  for (std::size_t index = 0; index < classes.size(); ++index) {
    if (classes[index] == 0) continue;
    const Settings& workload = world.workloads[index].settings;
    if ((classes[index] & class_bit(static_cast<unsigned>(workload.integer("class")))) == 0)
      workload.ignore("class", "each of its flows has a class of its own");
    const TransportProfile* profile =
        &world.traffic.transports().longest(static_cast<std::uint32_t>(index));
    if (profile->paths.queue_pairs > 1 &&
        !split_as_configured.contains(&profile->settings.config())) {
      profile->settings.ignore(
          "paths", "NCCL_IB_QPS_PER_CONNECTION, or a perftest's qps, decides the queue pairs");
    }
  }
}

void explain_library(const World& world) {
  const bool has_servers = std::ranges::any_of(
      world.plan.network().nodes(), [](const NodeSpec& node) { return node.server != kNoId; });
  std::vector<bool> has_queue_pairs(world.workloads.size());
  for (const Connection& connection : world.traffic.table().connections) {
    if (connection.qp_count > 1) has_queue_pairs[connection.workload] = true;
  }
  for (std::size_t index = 0; index < has_queue_pairs.size(); ++index) {
    const Settings& workload = world.workloads[index].settings;
    if (workload.config().find("nccl") == nullptr) continue;
    const Settings nccl = workload.section("nccl");
    if (!has_queue_pairs[index])
      nccl.ignore("NCCL_IB_SPLIT_DATA_ON_QPS", "no connection has several queue pairs");
    if (has_servers) continue;
    for (const char* key : {"nvls_efficiency", "NCCL_NVLS_ENABLE", "NCCL_PXN_DISABLE",
                            "NCCL_CROSS_NIC", "NCCL_P2P_NVL_CHUNKSIZE"})
      nccl.ignore(key, "the topology has no servers");
  }
}

// Returns the time by which a fault and the routes' response to it are over.
Time end_of(const Settings& fault, const World& world) {
  if (fault.has("until")) {
    const Time until = fault.time("until") + fault.time("within");
    const Time length = fault.time("until") - fault.time("at");
    Time lag = 0;
    for (const char* key : {"local", "global"}) {
      const Time delay = world.scenario.section("reconvergence").time(key);
      if (delay < length || fault.time("at") == 0) lag = std::max(lag, delay);
    }
    return std::max(until, std::min(until + lag, world.fabric.live_routes().last_change()));
  }
  if (fault.kind() != "link_flap") return kForever;
  Time last = world.fabric.live_routes().last_change();
  for (const LinkFault& each : world.faults.links) last = std::max(last, each.period.until);
  return last;
}

}  // namespace

void explain_hidden_keys(const World& world) {
  const Settings& scenario = world.scenario;
  explain_uplinks(world);
  explain_switches(world);
  explain_connections(world);
  explain_library(world);
  if (!world.traffic.uses_signals())
    scenario.ignore("signal_delay", "no workload has triggers or serves requests");
  const auto is_a_job = [](const WorkloadEntry& job) {
    return job.settings.config().find("nccl") != nullptr;
  };
  if (std::ranges::any_of(world.workloads, is_a_job)) return;
  for (const Settings& fault : scenario.sections("faults")) {
    if (fault.kind() == "slow_gpu") fault.ignore("factor", "no workload computes");
  }
}

void warn_of_idle_faults(const World& world, RunRecords& results) {
  if (results.status != Status::complete) return;
  Time first_packet = kForever;
  for (const FlowRow& flow : results.flows) {
    if (flow.start != kNever) first_packet = std::min(first_packet, flow.start);
  }
  // A collective's clear-to-send messages go before its flows, and may be what a fault hits.
  for (const WorkloadRow& workload : results.workloads) {
    for (const CollectiveRecord& call : workload.collectives) {
      if (call.kind->algorithm != "ideal") first_packet = std::min(first_packet, call.start);
    }
  }
  for (const Settings& fault : world.scenario.sections("faults")) {
    const auto warn = [&](const std::string& cause) {
      results.warnings.push_back(fault.config().where.describe(
          fmt::format("{}: has no effect, as {}", fault.path(), cause)));
    };
    if (fault.time("at") > results.sim_time) {
      warn("it begins after the run's end at " + format_time(results.sim_time));
    } else if (fault.kind() != "slow_gpu" && first_packet != kForever &&
               end_of(fault, world) < first_packet) {
      warn("it is over before the first flow begins at " + format_time(first_packet));
    }
  }
}

}  // namespace netweave
