#include "core/registry.hpp"

namespace netweave {
namespace {

constexpr Parameter kDerive{"derive", Type::any, "{}",
                            "Paths to expressions, as switch.ecn.kmax: 4 * switch.ecn.kmin"};
constexpr Parameter kFilter{"filter", Type::any, "[]",
                            "A condition, or a list of them, that a point must meet"};
constexpr Parameter kSpace{"space", Type::any, "",
                           "Paths to lists of choices, or to ranges as {from: 1, to: 8}"};

std::vector<Parameter> with_points(std::vector<Parameter> own) {
  own.insert(
      own.begin(),
      {{"grid", Type::any, "{}", "Dotted paths to lists or ranges, in every combination"},
       {"paired", Type::any, "{}", "Paths to equally long lists or ranges, which advance together"},
       {"cases", Type::any, "[]", "Points in full, each a map of paths to values", "", true},
       {"sample", Type::section, "off", "Points drawn from a space", "sweep_sample"},
       {"union", Type::section, "[]", "Parts, whose points follow each other", "sweep_part", true},
       kDerive,
       kFilter});
  return own;
}

const SectionRegistration sweep_keys{{
    .name = "sweep",
    .help = "The points that `netweave sweep` runs: the product of what its keys give.",
    .parameters = with_points(
        {{"repeats", Type::integer, "1",
          "Runs of each point, with the seeds seed, seed + 1 and so on", "1..1000000"}}),
    .can_be_off = true,
}};

const SectionRegistration part_keys{{
    .name = "sweep_part",
    .help = "An item of a sweep's union.",
    .parameters = with_points({}),
}};

const SectionRegistration sample_keys{{
    .name = "sweep_sample",
    .help = "Points drawn from a space.",
    .parameters =
        {
            kSpace,
            {"count", Type::integer, "", "How many", "1..1000000"},
            {"method", Type::choice, "latin_hypercube",
             "A Latin hypercube has one point in each of `count` equal slices of every range",
             "latin_hypercube random"},
            {"seed", Type::integer, "1", "Of the draw, which the scenario's seed leaves alone",
             "0.."},
        },
    .can_be_off = true,
}};

const SectionRegistration tune_keys{{
    .name = "tune",
    .help = "What `netweave tune` searches for, among the points that meet `expect`.",
    .parameters =
        {
            kSpace,
            kDerive,
            kFilter,
            {"minimize", Type::any, "[]", "A key of the summary, or a list of them"},
            {"maximize", Type::any, "[]", "Likewise"},
            {"trials", Type::integer, "50", "Points to try", "1..100000"},
            {"batch", Type::integer, "4", "Points that are chosen together and run at once",
             "1..10000"},
            {"repeats", Type::integer, "1", "Seeds over which a trial's objectives are averaged",
             "1..10000"},
            {"holdout", Type::integer, "5",
             "Further seeds, on which the best point is held against the scenario as given",
             "0..10000"},
            {"seed", Type::integer, "1", "Of the search", "0.."},
        },
    .can_be_off = true,
}};

}  // namespace
}  // namespace netweave
