#include "core/registry.hpp"

namespace netweave {
namespace {

// Trims report congestion, so a gap can only be a bad path; looking for gaps finds one early.
const ModelRegistration registration{{
    .category = "transport",
    .kind = "mrc_like",
    .help = "Like OCP MRC: NSCC and spraying, with path health and probes. It needs no PFC.",
    .fallbacks = {{"cc", "nscc"},
                  {"paths", "health"},
                  {"recovery", "{kind: selective, loss_detection: gaps}"},
                  {"ack_every", "16KiB"}},
}};

}  // namespace
}  // namespace netweave
