#pragma once

// SLIC inside a region, with distances in millimetres.

#include <optional>
#include <span>
#include <vector>

#include "core/execution.hpp"
#include "core/grid.hpp"

namespace chasm::clustering {

/// One of `count` and `size_mm` is set.
struct SupervoxelSettings {
    std::optional<std::int64_t> count = std::nullopt;
    /// The side of a cube of their mean volume.
    std::optional<double> size_mm = std::nullopt;
    /// At 1, lying a supervoxel's side away costs as much as the variance of all features.
    double compactness = 1;
};

struct Supervoxels {
    /// For each voxel, from 0 in the order of their first voxels.
    std::vector<std::int32_t> of_voxel;
    /// A row for each.
    std::vector<float> means;
};

/// `voxels` are rising linear_index() values, of which there must be some, and `rows` has finite
/// features for each. Every supervoxel is connected by faces, so each island has at least one.
Supervoxels find_supervoxels(const Grid& grid, std::span<const std::int64_t> voxels,
                             std::span<const float> rows, const SupervoxelSettings& settings,
                             const Progress& progress = ignore_progress);

}  // namespace chasm::clustering
