#pragma once

// A GPU's way through an image, for every family. A box is cut into chunks that fit the card. Two
// streams take turns: while one chunk is computed, the host drains the last. A family supplies the
// kernels for one chunk.

#include <functional>

#include "gpu/runtime.cuh"
#include "windowing/family.hpp"

namespace chasm::windowing::cuda {

/// On the device, in window axes.
struct Chunk {
    /// The box of window centres. `levels` covers it with a halo of half a window.
    Index3 size;
    const std::int32_t* levels;
    /// Each centre's output row, or `no_row`.
    const std::int32_t* rows;
    int row_count;
    /// For each row, the place of its window's corner in `levels`.
    const std::int32_t* corners;
    float* output;
    /// The centres in the image, in its own axes.
    Box box;
};

struct Chunking {
    Window window;
    /// Subtracted from each level.
    std::int32_t origin;
    std::size_t columns;
    /// Queues the kernels. What it holds is destroyed after their end, and before the resources.
    std::function<void(const Chunk&, const gpu::Stream&)> launch;
};

std::unique_ptr<FeatureMapper> make_chunked_mapper(const LevelImage& image, Chunking chunking,
                                                   std::shared_ptr<gpu::Resources> resources,
                                                   int threads);

}  // namespace chasm::windowing::cuda
