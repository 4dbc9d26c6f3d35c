#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "core/text.hpp"
#include "net/circuits/circuit_model.hpp"

// Jouppi et al., "TPU v4: An Optically Reconfigurable Supercomputer for Machine Learning", ISCA
// 2023, without its twisted tori.
namespace netweave {
namespace {

using SliceShape = std::vector<std::int64_t>;  // in cubes

struct Slice {
  std::set<std::uint32_t> cubes;
  std::vector<std::string> jobs;
};

// Jobs that share a cube share a slice.
std::vector<Slice> slices_of(const TrafficPhase& phase) {
  std::vector<Slice> slices;
  for (const TrafficPhase::Job& job : phase.jobs) {
    Slice own{{job.blocks.begin(), job.blocks.end()}, {job.name}};
    std::erase_if(slices, [&](const Slice& other) {
      if (std::ranges::none_of(job.blocks, [&](auto cube) { return other.cubes.contains(cube); }))
        return false;
      own.cubes.insert(other.cubes.begin(), other.cubes.end());
      own.jobs.insert(own.jobs.begin(), other.jobs.begin(), other.jobs.end());
      return true;
    });
    slices.push_back(std::move(own));
  }
  return slices;
}

// The ascending factors whose largest is least.
SliceShape most_even_shape(std::int64_t cubes, std::size_t dimensions) {
  if (dimensions == 1) return {cubes};
  for (std::int64_t last = 1;; ++last) {
    if (cubes % last != 0) continue;
    SliceShape shape = most_even_shape(cubes / last, dimensions - 1);
    if (shape.back() > last) continue;
    shape.push_back(last);
    return shape;
  }
}

SliceShape read_slice_shape(const Settings& entry, const Slice& slice, const CircuitSite& site) {
  SliceShape shape = entry.integers("dims");
  if (shape.size() != site.cube.size())
    entry.fail("dims", fmt::format("needs {} numbers, as a cube has", site.cube.size()));
  double cubes = 1;
  for (std::size_t dimension = 0; dimension < shape.size(); ++dimension) {
    const std::int64_t side = site.cube[dimension];
    if (shape[dimension] % side != 0)
      entry.fail("dims", fmt::format("{} is no multiple of a cube's {}", shape[dimension], side));
    cubes *= static_cast<double>(shape[dimension] /= side);
  }
  if (cubes != static_cast<double>(slice.cubes.size())) {
    entry.fail("dims", fmt::format("takes {} cubes, and the hosts of {} are in {}", cubes,
                                   join(slice.jobs, " and "), slice.cubes.size()));
  }
  return shape;
}

SliceShape shape_of_slice(const Settings& settings, const Slice& slice, const CircuitSite& site) {
  std::set<SliceShape> asked;
  for (const Settings& entry : settings.sections("shapes")) {
    if (std::ranges::count(slice.jobs, entry.text("workload")) == 0) continue;
    asked.insert(read_slice_shape(entry, slice, site));
    if (asked.size() > 1)
      entry.fail("dims",
                 "differs from another shape for the slice of " + join(slice.jobs, " and "));
  }
  return asked.empty() ? most_even_shape(std::ssize(slice.cubes), site.cube.size())
                       : *asked.begin();
}

// The cubes fill the grid in the order of their numbers, with the first dimension changing fastest.
void join_cubes(const Slice& slice, const SliceShape& shape, std::vector<Circuit>& circuits) {
  const std::vector<std::uint32_t> cubes(slice.cubes.begin(), slice.cubes.end());
  std::int64_t stride = 1;
  for (std::uint32_t dimension = 0; dimension < shape.size(); ++dimension) {
    const std::int64_t size = shape[dimension];
    for (std::int64_t place = 0; place < std::ssize(cubes); ++place) {
      const bool is_last = place / stride % size == size - 1;
      circuits.push_back(
          {cubes[place], cubes[place + (stride * (is_last ? 1 - size : 1))], dimension});
    }
    stride *= size;
  }
}

void note_slice(const Settings& settings, const Slice& slice, const SliceShape& shape,
                const CircuitSite& site) {
  std::vector<std::string> sides;
  sides.reserve(shape.size());
  for (std::size_t dimension = 0; dimension < shape.size(); ++dimension)
    sides.push_back(std::to_string(shape[dimension] * site.cube[dimension]));
  settings.note("shapes", join(sides, "x") + " for " + join(slice.jobs, " and "));
}

CircuitSchedule make_slices(const Settings& settings, const CircuitSite& site) {
  if (site.cube.empty()) settings.fail("kind", "'slices' needs the topology optical_torus");
  CircuitSchedule schedule;
  std::set<std::string> jobs;
  for (const TrafficPhase& phase : site.phases()) {
    CircuitSetting& setting = schedule.settings.emplace_back(phase.at);
    for (const Slice& slice : slices_of(phase)) {
      const SliceShape shape = shape_of_slice(settings, slice, site);
      join_cubes(slice, shape, setting.circuits);
      note_slice(settings, slice, shape, site);
      jobs.insert(slice.jobs.begin(), slice.jobs.end());
    }
  }
  for (const Settings& entry : settings.sections("shapes")) {
    if (!jobs.contains(entry.text("workload")))
      entry.fail("workload", "no workload of that name uses the network in any phase");
  }
  for (const Settings& entry : settings.sections("phases")) {
    for (const char* key : {"matrix", "parallelism"})
      entry.ignore(key, "slices follow the workloads' hosts");
  }
  return schedule;
}

const SectionRegistration slice_section{{
    .name = "slice",
    .help = "The torus that one workload gets.",
    .parameters = {{"workload", Type::text, "", "Its name"},
                   {"dims", Type::integer, "", "Routers along each dimension, in whole cubes",
                    "1..32000", true}},
}};

const Registration<CircuitsMaker> slice_circuits{
    {.category = "circuits",
     .kind = "slices",
     .help = "Joins the cubes of each workload into a torus of its own, as in TPU v4.",
     .parameters = {{"shapes", Type::section, "[]",
                     "By default a slice has sides as even as can be", "slice", true}}},
    make_slices};

}  // namespace
}  // namespace netweave
