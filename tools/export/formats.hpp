#pragma once

#include <iosfwd>
#include <string>

#include "core/display/log.hpp"
#include "core/io/hdf5_reader.hpp"

// These functions export a result file as text. A damaged file gives an hdf5::Error.
namespace netweave {

// Throws an InputError that lists the tables where `table` is none of them.
void export_csv(const hdf5::Source& result, const std::string& table, std::ostream& out);
// These two write the files fct.txt and pfc.txt of HPCC's ns-3.
void export_hpcc_fct(const hdf5::Source& result, std::ostream& out, const Log& log);
void export_hpcc_pfc(const hdf5::Source& result, std::ostream& out);

}  // namespace netweave
