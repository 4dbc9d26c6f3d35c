#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectives/call.hpp"
#include "tools/bench/bench_scenario.hpp"
#include "tools/bench/nccl_variant.hpp"

namespace netweave {

// One of nccl-tests' programs.
class NcclTest {
 public:
  struct Row {
    Bytes size = 0;
    double time_us = 0;
    CollectiveRecord record;
    std::int64_t iterations = 1;
    std::optional<double> measured_us = {};

    [[nodiscard]] double algbw() const {
      return time_us > 0 ? static_cast<double>(size) / time_us / 1e3 : 0;
    }
    // Positive where the simulation is slower.
    [[nodiscard]] double error() const { return (time_us / *measured_us) - 1; }
  };

  struct Timing {
    NcclCalls calls;
    // A row makes only as many of them as stay within this, and at least one.
    std::optional<Bytes> most_bytes = {};
  };

  // Runs an empty collective, to learn the group. What `variant` leaves out is a sum of floats to
  // the scenario's root.
  NcclTest(BenchScenario scenario, Operation op, const NcclVariant& variant, const Timing& timing);

  [[nodiscard]] const BenchScenario& scenario() const { return scenario_; }
  [[nodiscard]] Operation op() const { return op_; }
  [[nodiscard]] std::int64_t ranks() const { return ranks_; }
  [[nodiscard]] std::int64_t warmups() const { return timing_.calls.warmups; }
  [[nodiscard]] std::int64_t iterations() const { return timing_.calls.iterations; }
  // busbw over algbw.
  [[nodiscard]] double bus_factor() const;
  // What it sends when it is asked for `size`.
  [[nodiscard]] Bytes rounded(Bytes size) const;
  // The column of that name.
  [[nodiscard]] std::int64_t count(Bytes size) const;
  [[nodiscard]] std::string_view type() const { return type_; }
  [[nodiscard]] std::string_view redop() const { return redop_; }
  [[nodiscard]] std::int64_t root() const { return root_; }

  [[nodiscard]] Row run(Bytes size) const { return run(size, scenario_); }
  // `variant` derives from scenario().
  [[nodiscard]] Row run(Bytes size, BenchScenario variant) const;

 private:
  [[nodiscard]] bool has_pieces() const;
  [[nodiscard]] NcclCalls calls_of(Bytes size) const;

  BenchScenario scenario_;
  Operation op_;
  Timing timing_;
  std::string type_;
  std::string redop_ = "none";
  std::int64_t ranks_ = 0;
  std::int64_t root_ = -1;
};

// Whether it has an operator.
constexpr bool is_reduction(Operation op) {
  return op == Operation::all_reduce || op == Operation::reduce_scatter || op == Operation::reduce;
}

// The median size of the errors, over the rows of 32 MiB and more or over the rest.
struct MedianError {
  std::size_t rows = 0;
  std::optional<double> error = {};
};
MedianError median_error(std::span<const NcclTest::Row> rows, bool of_large);

}  // namespace netweave
