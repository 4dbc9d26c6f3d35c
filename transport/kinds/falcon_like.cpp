#include "core/registry.hpp"

namespace netweave {
namespace {

// The ACK spacing is that of the 800G example of Isekai, Falcon's simulator. The NIC window and the
// separate request sequence are not modelled.
const ModelRegistration registration{{
    .category = "transport",
    .kind = "falcon_like",
    .help = "Like Falcon: Swift, selective ACKs and repathing. It needs no PFC.",
    .fallbacks =
        {{"cc", "swift"}, {"paths", "repath"}, {"recovery", "selective"}, {"ack_every", "40KiB"}},
}};

}  // namespace
}  // namespace netweave
