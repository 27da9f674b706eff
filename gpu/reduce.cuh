#pragma once

#include "gpu/runtime.cuh"
#include "gpu/thrust.hpp"

namespace chasm::gpu {

/// The sum of an array in device memory, after the stream's earlier work. It waits for the result.
inline std::int64_t sum(const std::int32_t* values, std::int64_t count, const Stream& stream) {
#ifndef __CUDACC__
    const emulator::DeviceAccess access(stream.handle());
#endif
    return thrust_sum(values, count, stream.resources(), stream.handle());
}

}  // namespace chasm::gpu
