#pragma once

#include <array>

#include "filters/smooth.hpp"
#include "gpu/rows.hpp"

namespace chasm::filters {

/// For each axis, by the distance in voxels, as far as a box of that size needs them.
using GaussianWeights = std::array<std::vector<float>, 3>;
GaussianWeights gaussian_weights(const Grid& grid, Index3 box, double deviation_mm);

/// SliceSmoother with its bits, and with a deviation for each column. `box` holds the voxels, and a
/// row is NaN in all columns or in none. Throws OutOfMemory, which leaves the rows useless.
void smooth_on_card(gpu::Rows& rows, std::span<const std::int64_t> voxels, const Grid& grid,
                    const Box& box, std::span<const double> deviations_mm);

}  // namespace chasm::filters
