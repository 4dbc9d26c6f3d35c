// The network file of ASTRA-sim's analytical back end: a product of rings, meshes and switches.
#include <algorithm>

#include "core/format.hpp"
#include "core/text.hpp"
#include "tools/import/astra_files.hpp"

namespace netweave {
namespace {

enum class AstraWiring : std::uint8_t { ring, fully_connected, star };

struct Dimension {
  AstraWiring wiring;
  std::int64_t npus;
  double gigabytes_per_second;
  double nanoseconds;

  [[nodiscard]] std::int64_t links_per_npu() const {
    if (wiring == AstraWiring::star) return 1;
    return wiring == AstraWiring::ring ? std::min<std::int64_t>(2, npus - 1) : npus - 1;
  }
  [[nodiscard]] std::string link() const {
    return fmt::format("rate: {}GB/s, delay: {}ns", gigabytes_per_second, nanoseconds);
  }
};

AstraWiring wiring_of(const Config& item) {
  if (item.text == "Ring") return AstraWiring::ring;
  if (item.text == "FullyConnected") return AstraWiring::fully_connected;
  if (item.text == "Switch") return AstraWiring::star;
  throw InputError(item.where,
                   fmt::format("topology: '{}' is not known; {}", item.text,
                               suggest(item.text, {"Ring", "FullyConnected", "Switch"})));
}

// Without those of one NPU, which have no links.
std::vector<Dimension> read_dimensions(const Config& file, const AstraDimensions& npus) {
  const auto item = [&](std::string_view key, std::size_t index) -> const Config& {
    const Config& list = astra_list(file, key);
    if (list.children.size() != npus.size())
      refuse_astra_key(list, fmt::format("expected {} value(s), as in npus_count", npus.size()));
    return list.children[index];
  };
  std::vector<Dimension> dimensions;
  for (std::size_t index = 0; index < npus.size(); ++index) {
    const Dimension dimension{wiring_of(item("topology", index)), npus[index],
                              astra_number(item("bandwidth", index), "bandwidth"),
                              astra_number(item("latency", index), "latency", true)};
    if (dimension.npus > 1) dimensions.push_back(dimension);
  }
  return dimensions;
}

// An NPU forwards, and a host does not, so each gets a router. This link joins the two without a
// delay, and can fill all the others at once.
std::string link_to_router(const std::vector<Dimension>& dimensions) {
  double rate = 0;
  for (const Dimension& each : dimensions)
    rate += each.gigabytes_per_second * static_cast<double>(each.links_per_npu());
  return fmt::format("{{rate: {}GB/s, delay: 0ns}}", rate);
}

std::string as_grid(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> sizes;
  sizes.reserve(dimensions.size());
  for (const Dimension& each : dimensions) sizes.push_back(std::to_string(each.npus));
  return fmt::format("{{kind: {}, dims: [{}], link: {}, uplink: {{{}}}}}",
                     dimensions.front().wiring == AstraWiring::ring ? "torus" : "hyperx",
                     join(sizes, ", "), link_to_router(dimensions), dimensions.front().link());
}

std::string as_graph(const std::vector<Dimension>& dimensions, const Config& counts) {
  std::int64_t npus = 1;
  std::int64_t links_per_npu = 1;
  for (const Dimension& each : dimensions) {
    npus *= each.npus;
    links_per_npu += each.links_per_npu();
  }
  // Each is a line of the scenario.
  constexpr std::int64_t kMostLinks = 100'000;
  if (npus * links_per_npu > kMostLinks) {
    refuse_astra_key(counts, fmt::format("a network of unlike dimensions may have {} ports at its "
                                         "NPUs, and this has {}",
                                         kMostLinks, npus * links_per_npu));
  }
  std::vector<std::string> links;
  links.reserve(npus * links_per_npu);
  for (std::int64_t npu = 0; npu < npus; ++npu)
    links.push_back(fmt::format("[host{0}, router{0}]", npu));
  std::int64_t switches = 0;
  std::int64_t stride = 1;
  for (const Dimension& each : dimensions) {
    for (std::int64_t npu = 0; npu < npus; ++npu) {
      const std::int64_t place = npu / stride % each.npus;
      const auto connect = [&](std::string_view tier, std::int64_t other) {
        links.push_back(
            fmt::format("{{between: [router{}, {}{}], {}}}", npu, tier, other, each.link()));
      };
      if (each.wiring == AstraWiring::star) {
        connect("switch", switches + (npu / (stride * each.npus) * stride) + (npu % stride));
        continue;
      }
      const bool is_ring = each.wiring == AstraWiring::ring && each.npus > 2;
      for (std::int64_t to = place + 1; to < (is_ring ? place + 2 : each.npus); ++to)
        connect("router", npu + (((to % each.npus) - place) * stride));
    }
    if (each.wiring == AstraWiring::star) switches += npus / each.npus;
    stride *= each.npus;
  }
  return fmt::format(
      "{{kind: graph, hosts: {0}, switches: {{router: {0}, switch: {1}}}, link: {2}, links: "
      "[{3}]}}",
      npus, switches, link_to_router(dimensions), join(links, ", "));
}

std::string topology_of(const std::vector<Dimension>& dimensions, const Config& counts) {
  const Dimension& first = dimensions.front();
  if (first.wiring == AstraWiring::star && dimensions.size() == 1)
    return fmt::format("{{kind: star, hosts: {}, link: {{{}}}}}", first.npus, first.link());
  const bool is_grid = std::ranges::all_of(dimensions, [&](const Dimension& each) {
    return each.wiring != AstraWiring::star && each.wiring == first.wiring &&
           each.link() == first.link();
  });
  return is_grid ? as_grid(dimensions) : as_graph(dimensions, counts);
}

}  // namespace

AstraDimensions add_astra_network(Draft& draft, const std::string& path) {
  const Config file = read_astra_file(path);
  const Config& counts = astra_list(file, "npus_count");
  for (const Config& entry : file.children) {
    if (!is_among(entry.key, "topology npus_count bandwidth latency"))
      refuse_astra_key(
          entry, "is no key of ASTRA-sim's analytical network; remove it if it changes nothing");
  }
  AstraDimensions npus = astra_dimensions(counts);
  draft.set("topology", topology_of(read_dimensions(file, npus), counts));
  // That model has no headers, no congestion control and no limit to its queues.
  draft.set("switch", "{buffer: 1000TB, flow_control: none, ecn: off}");
  draft.set("transport", "{kind: roce, header: 0B, ack: 1B, cc: none, rto: 1000s}");
  draft.warn(
      astra_list(file, "bandwidth").where,
      "bandwidth: a GB is 10^9 bytes here; ASTRA-sim computes with 2^30, which is 7.4% faster");
  return npus;
}

}  // namespace netweave
