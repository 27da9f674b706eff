#pragma once

// Thrust takes long to compile, and includes the toolkit's headers, which clash with the
// emulator's. So its uses are kept in one file that knows nothing of gpu/runtime.cuh. Call them
// through gpu/algorithms.cuh.

#include "gpu/resources.hpp"

namespace chasm::gpu {

/// Turns Thrust's exceptions into Error. OutOfMemory passes, so that callers can stream instead.
template <class Work>
auto explaining_failure(const Work& work) try {
    return work();
} catch (const Error&) {
    throw;
} catch (const std::exception& error) {
    throw Error(std::string("Thrust failed: ") + error.what() +
                R"(; free GPU memory, or set "backend": "cpu")");
}

struct ThrustCalls {
    Resources& resources;
    CUstream_st* stream;

    std::int64_t sum(const std::int32_t* values, std::int64_t count) const;
    void find_marked(const std::int32_t* marks, std::int64_t count, std::int64_t* indices) const;
    void sort(std::uint32_t* keys, std::int64_t count) const;
};

}  // namespace chasm::gpu
