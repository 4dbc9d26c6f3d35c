#pragma once

#include <map>

#include "core/settings.hpp"
#include "net/analysis/inventory.hpp"

namespace netweave {

// In the catalogue's currency.
struct FabricCost {
  struct Share {
    double price = 0;
    double watts = 0;
  };

  std::map<std::string_view, Share> tiers;  // of the switches
  double switches = 0;
  double nics = 0;
  double cables = 0;
  double optics = 0;
  double circuit_switches = 0;
  double watts = 0;
  double years = 0;
  double energy = 0;  // this and the next over those years
  double maintenance = 0;
  double gpu_hour = 0;  // a GPU's price for an hour, with an equal share of the total

  [[nodiscard]] double purchase() const {
    return switches + nics + cables + optics + circuit_switches;
  }
  [[nodiscard]] double total() const { return purchase() + energy + maintenance; }
};

// The built-in prices and watts, with the changes that the section "cost" makes to them.
class PriceList {
 public:
  explicit PriceList(const Settings& cost);

  // The entries that it uses are recorded as findings.
  [[nodiscard]] FabricCost cost_of(const Inventory& inventory) const;

 private:
  struct Entries {
    std::map<Rate, double> prices;
    std::map<Rate, double> watts;
    // Whether the scenario lists any, which then replace a part's own figure.
    bool has_own_prices = false;
    bool has_own_watts = false;
  };

  [[nodiscard]] FabricCost::Share cost_of(Component component, Rate rate, std::int64_t count) const;
  [[nodiscard]] FabricCost::Share cost_of(const Inventory::Devices& devices, Component port) const;

  Settings settings_;
  std::map<Component, Entries> entries_;
};

}  // namespace netweave
