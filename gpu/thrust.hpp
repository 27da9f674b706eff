#pragma once

// Thrust takes long to compile, and includes the toolkit's headers, which clash with the
// emulator's. So its uses are kept in one file that knows nothing of gpu/runtime.cuh.

#include "gpu/resources.hpp"

namespace chasm::gpu {

std::int64_t thrust_sum(const std::int32_t* values, std::int64_t count, Resources& resources,
                        CUstream_st* stream);

}  // namespace chasm::gpu
