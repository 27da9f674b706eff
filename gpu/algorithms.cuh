#pragma once

// Thrust on arrays in device memory. Each call follows the stream's earlier work, and waits for its
// own. It may throw OutOfMemory.

#include "gpu/runtime.cuh"
#include "gpu/thrust.hpp"

namespace chasm::gpu {

/// It lives for one call.
struct InStream : ThrustCalls {
    explicit InStream(const Stream& own) : ThrustCalls{own.resources(), own.handle()} {}
#ifndef __CUDACC__
    emulator::DeviceAccess access{stream};
#endif
};

inline std::int64_t sum(const std::int32_t* values, std::int64_t count, const Stream& stream) {
    return InStream(stream).sum(values, count);
}

/// Lists the places whose mark is not 0, in rising order.
inline void find_marked(const std::int32_t* marks, std::int64_t count, std::int64_t* indices,
                        const Stream& stream) {
    InStream(stream).find_marked(marks, count, indices);
}

inline void sort(std::uint32_t* keys, std::int64_t count, const Stream& stream) {
    InStream(stream).sort(keys, count);
}

}  // namespace chasm::gpu
