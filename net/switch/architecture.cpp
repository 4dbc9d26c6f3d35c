#include "net/switch/architecture.hpp"

namespace netweave {
namespace {

const SectionRegistration architecture_section{{
    .name = "architecture",
    .help = "Where packets wait, and how the switches work together. It holds for all tiers.",
    .default_kind = "output_queued",
}};

const Registration<ArchitectureMaker> output_queued{
    {.category = "architecture",
     .kind = "output_queued",
     .help = "Each switch forwards by itself, and packets wait at the port that they leave by."},
    [](const Settings& /*settings*/) -> std::unique_ptr<SwitchArchitecture> { return nullptr; }};

}  // namespace
}  // namespace netweave
