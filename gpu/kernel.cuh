#pragma once

// Helpers for device code.

#include <cuda_runtime.h>

#include <cstdint>

#include "core/host_device.hpp"

namespace chasm::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xffffffff;

__device__ inline int thread_index() {
    return static_cast<int>(threadIdx.x);
}

__device__ inline int lane_index() {
    return static_cast<int>(threadIdx.x % warp_size);
}

__device__ inline std::int64_t block_index() {
    return blockIdx.x;
}

/// See launch_in_parts() for `first_block`.
__device__ inline std::int64_t global_thread_index(std::int64_t first_block = 0) {
    return (first_block + block_index()) * blockDim.x + threadIdx.x;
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

/// Values that are moved together, by loads and stores of up to 16 bytes.
template <class T, int Count>
struct alignas(lesser<std::size_t>(Count * sizeof(T), 16)) Packed {
    T values[Count];
};

/// The block's threads share out the calls of `visit(index)`.
template <class Visit>
__device__ __forceinline__ void share_in_block(int count, Visit visit) {
    CHASM_NO_UNROLL
    for (int index = thread_index(); index < count; index += static_cast<int>(blockDim.x)) {
        visit(index);
    }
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

// From sm_80 on, 32-bit integers are reduced by one instruction.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__device__ inline int warp_sum(int value) {
    return __reduce_add_sync(whole_warp, value);
}

__device__ inline int warp_max(int value) {
    return __reduce_max_sync(whole_warp, value);
}
#endif

template <class T>
__device__ inline T warp_sum(T value) {
    return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <class T>
__device__ inline T warp_max(T value) {
    return warp_reduce(value, [](T a, T b) { return greater(a, b); });
}

/// The sum over this lane and the lower ones.
template <class T>
__device__ inline T warp_prefix_sum(T value) {
    for (int distance = 1; distance < warp_size; distance *= 2) {
        const T lower = __shfl_up_sync(whole_warp, value, distance);
        value += lane_index() >= distance ? lower : 0;
    }
    return value;
}

/// The whole block calls it, and lends it a word of shared memory for each warp.
__device__ inline int block_max(int value) {
    auto* of_warps = shared_memory<int>();
    const int of_warp = warp_max(value);
    __syncthreads();
    if (lane_index() == 0) {
        of_warps[thread_index() / warp_size] = of_warp;
    }
    __syncthreads();
    return warp_max(of_warps[lesser(lane_index(), static_cast<int>(blockDim.x) / warp_size - 1)]);
}

}  // namespace chasm::gpu
