#pragma once

// Thrust takes long to compile, and includes the toolkit's headers, which clash with the
// emulator's. So its uses are kept in one file that knows nothing of gpu/runtime.cuh. Call them
// through gpu/algorithms.cuh.

#include "gpu/resources.hpp"

namespace chasm::gpu {

struct ThrustCalls {
    Resources& resources;
    CUstream_st* stream;

    std::int64_t sum(const std::int32_t* values, std::int64_t count) const;
    void find_marked(const std::int32_t* marks, std::int64_t count, std::int64_t* indices) const;
    void sort(std::uint32_t* keys, std::int64_t count) const;
};

}  // namespace chasm::gpu
