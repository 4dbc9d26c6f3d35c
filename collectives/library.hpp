#pragma once

#include <memory>
#include <vector>

#include "collectives/call_service.hpp"
#include "collectives/communicator.hpp"

namespace netweave {

// One job's collective library, which turns calls into messages as NCCL does.
class Library final : public CallService {
 public:
  // Returns the keys that the library reads from a job's section.
  static std::vector<Parameter> parameters();

  // The network is needed until the last announcement.
  Library(const Settings& job, Network& network);
  ~Library() override;

  GroupId add_group(std::vector<HostId> hosts, std::string_view algorithm) override;
  std::uint32_t add_pair_sizes(std::shared_ptr<const PairSizes> sizes) override;
  Cost announce(GroupId group, const Call& call) override;
  [[nodiscard]] std::unique_ptr<Caller> caller(HostId host) override;
  [[nodiscard]] std::vector<CollectiveRecord> records(GroupId group) const override;
  void gather(const Ranks& ranks) override;
  [[nodiscard]] const Library* planner() const override { return this; }
  // The rest is for an engine that runs the calls itself, and so asks for no caller.
  [[nodiscard]] GroupId group_count() const;
  [[nodiscard]] const Communicator& communicator(GroupId group) const;
  [[nodiscard]] const PipeNames& pipe_names() const;
  // The same call with that share of its data, planned by the same algorithm, protocol and chunk.
  // Returns nothing if that needs a pipe or tree which the group lacks.
  [[nodiscard]] std::optional<Recipe> resized(GroupId group, const Recipe& recipe,
                                              double share) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The network's own service, or else a Library.
std::unique_ptr<CallService> call_service_on(Network& network, const Settings& job);

// Whether the job's `algorithm` supports the operation.
bool algorithm_supports(const Settings& job, Operation op);

}  // namespace netweave
