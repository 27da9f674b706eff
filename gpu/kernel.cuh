#pragma once

// Helpers for device code.

#include <cuda_runtime.h>

#include <cstdint>

namespace chasm::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

__device__ inline int thread_index() {
    return static_cast<int>(threadIdx.x);
}

__device__ inline std::int64_t block_index() {
    return blockIdx.x;
}

__device__ inline std::int64_t global_thread_index() {
    return block_index() * blockDim.x + threadIdx.x;
}

/// The block's shared memory, sized at launch.
template <class T>
__device__ inline T* shared_memory() {
#ifdef __CUDACC__
    extern __shared__ __align__(16) unsigned char dynamic_shared[];
    return reinterpret_cast<T*>(dynamic_shared);
#else
    return static_cast<T*>(emulator::dynamic_shared_memory());
#endif
}

// All lanes of the warp must call these together.

/// Combines the lanes' values with a commutative operation, and gives every lane the result.
template <class T, class Combine>
__device__ inline T warp_reduce(T value, Combine combine) {
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(whole_warp, value, distance));
    }
    return value;
}

template <class T>
__device__ inline T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

__device__ inline int warp_max(int value) {
    return warp_reduce(value, [](int a, int b) { return a < b ? b : a; });
}

/// The sum over this lane and the lower ones.
template <class T>
__device__ inline T warp_prefix_sum(T value) {
    for (int distance = 1; distance < warp_size; distance *= 2) {
        const T lower = __shfl_up_sync(whole_warp, value, distance);
        value += thread_index() % warp_size >= distance ? lower : 0;
    }
    return value;
}

}  // namespace chasm::gpu
