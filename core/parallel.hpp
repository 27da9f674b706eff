#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace chasm {

/// The cores that this process may use.
int available_threads();

/// Calls `work(task, worker)` once for each task in [0, tasks), in no set order. `worker` is below
/// `threads`, and no two calls with one worker overlap. An exception reaches the caller.
void parallel_for(std::int64_t tasks, int threads,
                  const std::function<void(std::int64_t task, int worker)>& work);

/// Cuts [0, count) into ranges of `grain` and calls `work(begin, end, worker)` for each.
void parallel_ranges(std::int64_t count, std::int64_t grain, int threads,
                     const std::function<void(std::int64_t, std::int64_t, int)>& work);

/// One thread cannot keep up with the copies of a GPU.
void parallel_copy(std::span<const float> from, float* to, int threads);

}  // namespace chasm
