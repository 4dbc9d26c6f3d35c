#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/config.hpp"
#include "core/io/hdf5_reader.hpp"

namespace netweave {

inline constexpr std::int64_t kResultFormatVersion = 1;
// The warning in the summary of a run whose scenario does not repeat it.
inline constexpr std::string_view kChangedByPython =
    "Python changed this run on its way, so the scenario alone gives another";

// Opens a result file and returns its root. Throws if this version cannot read it.
hdf5::Source open_result(const std::string& path);
// The path and SHA-256 of each file in the table "inputs" or "plugins", which may be absent.
std::vector<std::pair<std::string, std::string>> listed_files(const hdf5::Source& result,
                                                              const std::string& table);
// Whether the run was on the flow engine. Files that name no engine are of packets.
bool is_of_flows(const hdf5::Source& result);
// Whether any link of the run had packets, as those of a flow run's zoom do.
bool has_packets(const hdf5::Source& result);
// Whether the file is from a release in which `reuse` replayed calls within a packet run, and it
// did.
bool has_replays(const hdf5::Source& result);
// Calls `read`, and turns a failure to read the result at `path` into an InputError.
void reading_result(const std::string& path, const std::function<void()>& read);

// The run's scenario. It is not resolved again, because its input files may be gone.
Config stored_scenario(const hdf5::Source& result);
// Returns the value at a dotted path below `parent`, or throws an hdf5::Error if there is none.
const Config& stored_value(const Config& parent, std::string_view path);
// Returns the workload's own transport, or else the scenario's.
const Config& stored_transport(const Config& scenario, const Config& workload);

}  // namespace netweave
