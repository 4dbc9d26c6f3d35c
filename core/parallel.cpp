#include "core/parallel.hpp"

#include <algorithm>
#include <future>
#include <vector>

namespace netweave {

void for_each_in_parallel(std::size_t count, int threads,
                          const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kLeastOfAThread = 512;
  const std::size_t parts = std::clamp<std::size_t>(count / kLeastOfAThread, 1, threads);
  const auto do_part = [&](std::size_t part) {
    for (std::size_t each = count * part / parts; each < count * (part + 1) / parts; ++each)
      work(each);
  };
  std::vector<std::future<void>> others;
  for (std::size_t part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async, do_part, part));
  do_part(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace netweave
