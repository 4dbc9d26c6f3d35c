#pragma once

#include <limits>

// How a flow run's result stores what only packets can give.
namespace netweave {

// A dataset that may hold unknown cells has this attribute, by which xarray and netCDF mask them.
inline constexpr const char* kUnknownAttribute = "_FillValue";

template <class T>
inline constexpr T kUnknown = -1;
template <>
inline constexpr double kUnknown<double> = std::numeric_limits<double>::quiet_NaN();

}  // namespace netweave
