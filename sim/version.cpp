#include "sim/version.hpp"

namespace netweave {

std::string_view version() { return NETWEAVE_VERSION; }

}  // namespace netweave
