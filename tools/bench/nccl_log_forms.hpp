#pragma once

#include "core/io/text_file.hpp"
#include "tools/bench/nccl_log.hpp"

// The forms of a log. Each reader gives all rows as they come, and throws an InputError.
namespace netweave {

NcclLog read_printed_log(const TextFile& file, Operation op);
NcclLog read_json_log(const TextFile& file, Operation op);
// None if the file has no such header.
std::optional<NcclLog> read_csv_log(const TextFile& file);

std::optional<double> number_in(std::string_view word);
// Whether its time and algbw agree, as far as the printed digits allow.
bool is_consistent(const NcclLog::Row& row, double time_error);
// Warns of what -m and -G do to the times.
void note_launches(NcclLog& log, std::int64_t aggregated, std::int64_t graphs,
                   const Location& where);

inline constexpr std::string_view kCpuTimes =
    "has the CPU's times, not the collective's; run the test without -C";

}  // namespace netweave
