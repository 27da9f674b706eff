#pragma once

// gather_levels() and gather_rows() on the card.

#include "windowing/cuda/card_levels.cuh"
#include "windowing/window.hpp"

namespace chasm::windowing::cuda {

struct Gathering {
    /// They hold all that the chunk's windows see of the image.
    const CardLevels& source;
    Index3 image_size;
    const Window& window;
    std::int32_t origin;
    /// In the image's axes.
    Box chunk;
};

/// The chunk with its halo.
void launch_gather_levels(const Gathering& job, std::int32_t* levels, const gpu::Stream& stream);

/// `first_rows` has the first row of each of the chunk's lines. `corners` gets, for each row, the
/// place of its window's corner in the levels.
void launch_gather_rows(const Gathering& job, const std::int32_t* first_rows, std::int32_t* rows,
                        std::int32_t* corners, const gpu::Stream& stream);

}  // namespace chasm::windowing::cuda
