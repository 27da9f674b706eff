#pragma once

// Gaussian smoothing of feature rows inside a region, with the deviation in millimetres. Use it
// after scaling and before training.

#include <cstdint>
#include <span>

#include "core/grid.hpp"

namespace chasm::filters {

/// How many voxels a Gaussian of that deviation reaches along each axis: four deviations.
Index3 smoothing_reach(const Grid& grid, double deviation_mm);

/// Blurs each column of `rows`, which belong to the voxels with those linear indices. Only they
/// have weight, so nothing leaks in from outside. Rows with NaN have none, and stay as they are.
void smooth_rows(std::span<float> rows, std::span<const std::int64_t> voxels, const Grid& grid,
                 double deviation_mm, int threads);

}  // namespace chasm::filters
