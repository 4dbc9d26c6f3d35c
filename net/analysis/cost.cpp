#include "net/analysis/cost.hpp"

#include <array>
#include <set>

#include "core/format.hpp"
#include "core/quantity.hpp"
#include "core/resolve.hpp"

namespace netweave {
namespace {

constexpr double kHoursPerYear = 8760;
constexpr double kLargestFigure = 1e15;
constexpr auto kListedGbps = std::to_array<Rate>({100, 200, 400, 800, 1600});

struct Listing {
  std::string_view key;
  double FabricCost::* account;
  std::array<double, kListedGbps.size()> dollars;
  std::array<double, kListedGbps.size()> watts;
};

// In the order of Component. The figures are illustrative; see docs/fabrics.md.
constexpr auto kListings = std::to_array<Listing>({
    {"switch_port", &FabricCost::switches, {200, 375, 700, 1200, 2200}, {4, 6, 10, 16, 28}},
    {"nic_port", &FabricCost::nics, {600, 900, 1500, 2400, 4000}, {14, 18, 25, 45, 75}},
    {"copper", &FabricCost::cables, {50, 90, 150, 250, 450}, {0, 0, 0, 0, 0}},
    {"dsp", &FabricCost::optics, {100, 200, 400, 750, 1400}, {3.5, 5.5, 9, 15, 26}},
    {"lpo", &FabricCost::optics, {80, 160, 300, 550, 1050}, {2, 3, 5, 8.5, 14}},
    {"cpo", &FabricCost::optics, {70, 130, 250, 450, 850}, {1, 1.75, 3, 5.5, 9}},
});

const SectionRegistration section{{
    .name = "cost",
    .help = "Prices and watts. A component's entries, as {400Gbps: {price: 350, watts: 8}}, "
            "change or add to the built-in ones, which are illustrative and in US dollars.",
    .parameters =
        {
            {"years", Type::number, "5", "Span of the total cost", "0..100"},
            {"price_per_kwh", Type::number, "0.1", "Of electricity", "0..1e9"},
            {"pue", Type::number, "1.3", "Power drawn by the site for each watt of equipment",
             "1..10"},
            {"maintenance", Type::number, "0", "Each year, as a share of the purchase", "0..1"},
            {"gpu_hour", Type::number, "2",
             "A GPU for an hour, without the network; it counts only in the cost of tokens",
             "0..1e9"},
            {"switch_port", Type::any, "{}",
             "A port in use, with its share of the switch; an entry replaces the chips' figures"},
            {"nic_port", Type::any, "{}", "The same for a NIC"},
            {"copper", Type::any, "{}", "A copper cable"},
            {"dsp", Type::any, "{}", "A pluggable optical module with a DSP"},
            {"lpo", Type::any, "{}", "A linear pluggable optical module"},
            {"cpo", Type::any, "{}", "One port's co-packaged optics"},
            {"circuit_port_price", Type::number, "500",
             "A port of an optical circuit switch, at any rate; a circuit takes two", "0..1e15"},
            {"circuit_port_watts", Type::number, "0.5", "The power of such a port", "0..1e15"},
            {"fibre_price", Type::number, "20", "Of an optical cable, without its optics",
             "0..1e15"},
            {"fibre_price_per_metre", Type::number, "1", "Added where the length is known",
             "0..1e15"},
        },
}};

const Listing& listing_of(Component component) {
  return kListings.at(static_cast<std::size_t>(component));
}

// Linear between the listed rates, and in proportion to the rate beyond them.
double at_rate(const std::map<Rate, double>& listed, Rate rate) {
  const auto ratio = [](Rate one, Rate other) {
    return static_cast<double>(one) / static_cast<double>(other);
  };
  const auto above = listed.lower_bound(rate);
  if (above != listed.end() && (above->first == rate || above == listed.begin())) {
    return above->second * ratio(rate, above->first);
  }
  const auto below = std::prev(above);
  if (above == listed.end()) return below->second * ratio(rate, below->first);
  return std::lerp(below->second, above->second,
                   ratio(rate - below->first, above->first - below->first));
}

[[noreturn]] void refuse(const Config& at, const std::string& path, std::string_view message) {
  throw InputError(at.where, fmt::format("{}: {}", path, message));
}

double read_figure(const Config& figure, const std::string& path) try {
  if (figure.key != "price" && figure.key != "watts") {
    throw ValueError("unknown key; " + suggest(figure.key, {"price", "watts"}));
  }
  const double value = parse_number(figure.text);
  if (value < 0 || value > kLargestFigure) throw ValueError("must be from 0 to 1e15");
  return value;
} catch (const ValueError& error) {
  refuse(figure, path, error.what());
}

Rate read_rate(const Config& entry, const std::string& path) try {
  const Rate rate = parse_rate(entry.key);
  if (rate == 0) throw ValueError("a rate must be above 0");
  if (!entry.is_map()) throw ValueError("expected a map, as {price: 350, watts: 8}");
  return rate;
} catch (const ValueError& error) {
  refuse(entry, path, error.what() + std::string("; an entry is as 400Gbps: {price: 350}"));
}

}  // namespace

PriceList::PriceList(const Settings& cost) : settings_(cost) {
  for (std::size_t index = 0; index < kListings.size(); ++index) {
    const Listing& listing = kListings.at(index);
    Entries& entries = entries_[static_cast<Component>(index)];
    for (std::size_t column = 0; column < kListedGbps.size(); ++column) {
      entries.prices[kListedGbps.at(column) * kGbps] = listing.dollars.at(column);
      entries.watts[kListedGbps.at(column) * kGbps] = listing.watts.at(column);
    }
    const Config& changes = cost.raw(listing.key);
    if (!changes.is_map()) {
      cost.fail(listing.key, "expected entries by rate, as {400Gbps: {price: 350, watts: 8}}");
    }
    std::set<Rate> rates;
    for (const Config& entry : changes.children) {
      if (entry.is_null()) continue;
      const std::string path = child_path(child_path(cost.path(), listing.key), entry.key);
      const Rate rate = read_rate(entry, path);
      if (!rates.insert(rate).second) refuse(entry, path, "this rate is listed in two spellings");
      for (const Config& figure : entry.children) {
        if (figure.is_null()) continue;
        (figure.key == "price" ? entries.has_own_prices : entries.has_own_watts) = true;
        (figure.key == "price" ? entries.prices : entries.watts)[rate] =
            read_figure(figure, child_path(path, figure.key));
      }
    }
  }
}

FabricCost::Share PriceList::cost_of(Component component, Rate rate, std::int64_t count) const {
  const double price = at_rate(entries_.at(component).prices, rate);
  const double watts = at_rate(entries_.at(component).watts, rate);
  return {static_cast<double>(count) * price, static_cast<double>(count) * watts};
}

FabricCost::Share PriceList::cost_of(const Inventory::Devices& devices, Component port) const {
  FabricCost::Share share;
  for (const auto& [rate, count] : devices.ports) {
    share.price += cost_of(port, rate, count).price;
    share.watts += cost_of(port, rate, count).watts;
  }
  if (!devices.part) return share;
  const auto take = [&](std::string_view key, bool is_listed, double& figure) {
    devices.part->if_unread(key, fmt::format("cost.{} lists its own", listing_of(port).key));
    if (!is_listed && devices.part->has(key)) figure = devices.size * devices.part->number(key);
  };
  take("price", entries_.at(port).has_own_prices, share.price);
  take("watts", entries_.at(port).has_own_watts, share.watts);
  return share;
}

FabricCost PriceList::cost_of(const Inventory& inventory) const {
  FabricCost cost;
  const auto add = [&](Component component, const FabricCost::Share& share) {
    cost.*listing_of(component).account += share.price;
    cost.watts += share.watts;
  };
  bool lists_switch_ports = entries_.at(Component::switch_port).has_own_prices;
  for (const auto& [name, tier] : inventory.tiers) {
    add(Component::switch_port, cost.tiers[name] = cost_of(tier, Component::switch_port));
    lists_switch_ports |= !tier.part || !tier.part->has("price");
  }
  add(Component::nic_port, cost_of(inventory.nics, Component::nic_port));
  const bool lists_nic_ports = entries_.at(Component::nic_port).has_own_prices ||
                               !inventory.nics.part || !inventory.nics.part->has("price");
  for (const auto& [item, count] : inventory.components) {
    const auto [component, rate] = item;
    if (component == Component::switch_port || component == Component::nic_port) {
      if (!(component == Component::nic_port ? lists_nic_ports : lists_switch_ports)) continue;
    } else {
      add(component, cost_of(component, rate, count));
    }
    const auto [price, watts] = cost_of(component, rate, 1);
    settings_.note(child_path(std::string(listing_of(component).key), format_rate(rate)),
                   fmt::format("{} at {:g} and {:g} W each", count, price, watts));
  }
  cost.cables += (static_cast<double>(inventory.optical_cables) * settings_.number("fibre_price")) +
                 (inventory.fibre_metres * settings_.number("fibre_price_per_metre"));
  if (const auto ports = static_cast<double>(inventory.circuit_ports); ports > 0) {
    cost.circuit_switches = ports * settings_.number("circuit_port_price");
    cost.watts += ports * settings_.number("circuit_port_watts");
  }
  for (const char* key : {"circuit_port_price", "circuit_port_watts"})
    settings_.if_unread(key, "the topology has no circuits");

  cost.years = settings_.number("years");
  const double kilowatt_hours =
      cost.watts / 1000 * settings_.number("pue") * kHoursPerYear * cost.years;
  cost.energy = kilowatt_hours * settings_.number("price_per_kwh");
  cost.maintenance = cost.purchase() * settings_.number("maintenance") * cost.years;
  const double host_hours = static_cast<double>(inventory.hosts) * kHoursPerYear * cost.years;
  cost.gpu_hour = settings_.number("gpu_hour") + (host_hours > 0 ? cost.total() / host_hours : 0);
  return cost;
}

}  // namespace netweave
