#pragma once

#include <vector>

#include "gpu/kernel.cuh"
#include "gpu/runtime.cuh"

namespace chasm::test {

/// Runs a kernel on 64 zeros in device memory, and returns them.
inline std::vector<int> run_toy(void (*kernel)(int*),
                                gpu::LaunchShape shape = {1, 64, 64 * sizeof(int)}) {
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Buffer<int> values(resources, 64);
    const gpu::Stream stream(resources);
    stream.zero(values.data(), values.size());
    gpu::launch(kernel, shape, stream, values.data());
    return values.read(values.size(), stream);
}

template <bool WithBarrier>
__global__ void reverse_indices(int* values) {
    int* shared = gpu::shared_memory<int>();
    shared[threadIdx.x] = gpu::thread_index();
    if (WithBarrier) {
        __syncthreads();
    }
    values[threadIdx.x] = shared[63 - threadIdx.x];
}

}  // namespace chasm::test
