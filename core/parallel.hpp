#pragma once

#include <cstddef>
#include <functional>

namespace netweave {

// Calls `work` for each number below `count`, on up to that many threads. A small count is not
// worth a second one. If calls throw, the exception of the lowest number is thrown from here.
void for_each_in_parallel(std::size_t count, int threads,
                          const std::function<void(std::size_t)>& work);

}  // namespace netweave
