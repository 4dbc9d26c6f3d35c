#include "core/registry.hpp"

namespace netweave {
namespace {

// Sizes and the ACK spacing are those of uet-htsim.
const ModelRegistration registration{{
    .category = "transport",
    .kind = "uec",
    .help = "Ultra Ethernet: spraying, delivery out of order, selective ACKs, trim NACKs and NSCC.",
    .fallbacks = {{"header", "64B"},
                  {"ack", "64B"},
                  {"cc", "nscc"},
                  {"paths", "spray"},
                  {"recovery", "selective"},
                  {"ack_every", "16KiB"}},
}};

}  // namespace
}  // namespace netweave
