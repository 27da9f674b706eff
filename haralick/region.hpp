#pragma once

// IBSI's 25 co-occurrence features of a whole region, one number each. Make the LevelImage with
// assign_levels() and a reach of 0, and choose how slices and directions are combined.

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/execution.hpp"
#include "haralick/settings.hpp"
#include "windowing/levels.hpp"

namespace chasm::haralick {

/// IBSI's six ways from slices and directions to one value.
enum class Aggregation : std::uint8_t {
    averaged_2d,
    slice_merged_2d,
    direction_merged_25d,
    merged_25d,
    averaged_3d,
    merged_3d
};

inline constexpr std::array<std::string_view, 6> aggregation_names{
    "2d_averaged", "2d_slice_merged", "2.5d_direction_merged",
    "2.5d_merged", "3d_averaged",     "3d_merged"};

struct RegionSettings {
    int distance = 1;
    bool symmetric = true;
    /// The slices of the 2D and 2.5D aggregations; not `cube`.
    WindowShape plane = WindowShape::xy;
    /// Empty: all. Otherwise 2D and 2.5D aggregations take those of them that lie in the plane.
    std::vector<Index3> steps = {};
    /// As in windowing::Window, in place of the steps and the distance.
    std::vector<int> offsets = {};
    /// As in PyRadiomics: gray tones count a voxel that has no neighbor, with the difference 0.
    bool counts_lone_voxels = false;
};

struct RegionLimits {
    /// A matrix that would take more is counted in bands of rows, on the CPU, with the same bits.
    std::int64_t memory_bytes = std::int64_t{1} << 40;
    /// Called often, with 0, so that it can stop the work.
    Progress progress = ignore_progress;
};

/// IBSI's features, indexed by Feature, from the pairs with both ends in the region. Matrices
/// without a pair enter no average; with no pair at all the values are NaN. `mcc` gets the maximal
/// correlation coefficient, which IBSI lacks.
std::array<double, feature_count> region_features(
    const LevelImage& image, const RegionSettings& settings, Aggregation aggregation,
    const Execution& execution, const RegionLimits& limits = {}, double* mcc = nullptr);

struct MatrixCell {
    std::int32_t i;
    std::int32_t j;
    std::int64_t count;

    auto operator<=>(const MatrixCell&) const = default;
};

/// The cells that are not 0 of the region's matrix, merged over slices and the aggregation's
/// directions, in the order of (i, j).
std::vector<MatrixCell> region_matrix(const LevelImage& image, const RegionSettings& settings,
                                      Aggregation aggregation, const Execution& execution);

}  // namespace chasm::haralick
