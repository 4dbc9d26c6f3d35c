#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/ranks/split.hpp"
#include "workloads/jobs/graph.hpp"
#include "workloads/jobs/mailbox.hpp"

// A job that decides its work as it runs. Each rank runs one pass after another, which is a program
// that is written when it is due. The whole run is one step, and times count from the job's start.
namespace netweave {

// What a Driver can do on its rank. No call comes back to the driver before it returns.
class DrivenRank {
 public:
  virtual ~DrivenRank() = default;

  [[nodiscard]] virtual Time now() const = 0;
  // The last pass must have ended. A pass has compute, collectives, marks and joins.
  virtual void run(Program pass) = 0;
  // A message, which no pass waits for. `task` is a Task::send to a rank.
  virtual void send(const Task& task, std::uint32_t detail) = 0;
  // Leads to Driver::on_signal there. The signals of one sender keep their order.
  virtual void signal(Rank to) = 0;
  // Leads to Driver::on_timer, after the signals that are already due then.
  virtual void set_timer(Time time) = 0;
};

// Decides what one rank does. Drivers of different ranks run on different threads.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void start(DrivenRank& rank) = 0;
  virtual void on_timer(DrivenRank& rank) = 0;
  virtual void on_signal(DrivenRank& rank, Rank from) = 0;
  virtual void on_message(DrivenRank& rank, const Envelope& envelope) = 0;
  virtual void on_mark(DrivenRank& rank, std::uint32_t number) = 0;
  virtual void on_pass_end(DrivenRank& rank) = 0;
  [[nodiscard]] virtual bool finished() const = 0;
  // Between passes.
  [[nodiscard]] virtual std::string waiting_for() const = 0;
};

// How long communication takes, for an estimate. It is free unless these are overridden.
class Delays {
 public:
  virtual ~Delays() = default;

  virtual Time call(Rank /*rank*/, const Task& /*collective*/) { return 0; }
  // When it arrives. Messages come in the order of their times.
  virtual Time message(Rank /*from*/, Rank /*to*/, Bytes /*bytes*/, Time now) { return now; }
};

// The job's programs are then never run. Each rank has its own, which lists the calls that it may
// make and the peers that it may send to, with Program::repeats as the forecast.
class Service {
 public:
  virtual ~Service() = default;

  // Called once for each rank.
  [[nodiscard]] virtual std::unique_ptr<Driver> driver(Rank rank) = 0;
  // See Workload. The roles outlive the run.
  virtual void split(const Split& split, std::span<const Role> roles) = 0;
  virtual void gather() = 0;
  // Of the whole run, in picoseconds.
  [[nodiscard]] virtual double estimate_duration(Delays& delays) const = 0;
  // These two are read while the run pauses or after it: the share of the work that is done, and
  // each rank's peak so far, of which Job::memory is the forecast.
  [[nodiscard]] virtual double progress() const = 0;
  [[nodiscard]] virtual std::vector<GpuMemory> memory() const = 0;
};

}  // namespace netweave
