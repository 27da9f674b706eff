#pragma once

// The standard radiomic features beside co-occurrence. Each is one statistic of a group, whose
// members come from the same count. docs/methods.md defines them.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "windowing/family.hpp"

namespace chasm::texture {

enum class Group : std::uint8_t { values, histogram, runs, zones, dependence, tones, shape };
inline constexpr int group_count = 7;

/// Of the values, or of the levels' histogram. Those from `entropy` on are the histogram's alone.
namespace of_values {
enum Statistic : std::uint8_t {
    minimum,
    maximum,
    range,
    mean,
    energy,
    total_energy,
    root_mean_squared,
    variance,
    skewness,
    kurtosis,
    mean_deviation,
    percentile_10,
    median,
    percentile_90,
    interquartile_range,
    robust_deviation,
    median_deviation,
    variation,
    quartile_dispersion,
    entropy,
    uniformity,
    mode,
    steepest_rise,
    steepest_rise_level,
    steepest_fall,
    steepest_fall_level,
    /// Of the values alone.
    deviation = mode
};
}  // namespace of_values

/// Of runs, zones or voxels, each with a low or high level and a small or large size: its length,
/// its voxels, or its dependence.
namespace of_sizes {
enum Statistic : std::uint8_t {
    small,
    large,
    low,
    high,
    small_low,
    small_high,
    large_low,
    large_high,
    level_non_uniformity,
    level_non_uniformity_normalized,
    size_non_uniformity,
    size_non_uniformity_normalized,
    percentage,
    level_variance,
    size_variance,
    entropy,
    energy
};
}  // namespace of_sizes

/// Of the differences between each voxel and its neighbors' mean.
namespace of_tones {
enum Statistic : std::uint8_t { busyness, coarseness, complexity, contrast, strength };
}  // namespace of_tones

namespace of_shape {
enum Statistic : std::uint8_t {
    mesh_volume,
    voxel_volume,
    surface_area,
    surface_volume_ratio,
    sphericity,
    diameter,
    diameter_xy,
    diameter_xz,
    diameter_yz,
    major_axis,
    minor_axis,
    least_axis,
    elongation,
    flatness,
    compactness_1,
    compactness_2,
    spherical_disproportion,
    /// These are of a region within one slice.
    mesh_surface,
    pixel_surface,
    perimeter,
    perimeter_surface_ratio,
    sphericity_2d,
    diameter_2d,
    major_axis_2d,
    minor_axis_2d,
    elongation_2d
};
}  // namespace of_shape

inline constexpr int most_statistics = of_values::steepest_fall_level + 1;

/// A group's values, by its Statistic.
using Statistics = std::array<double, most_statistics>;

inline constexpr double most_coarseness = 1e6;

struct Declaration {
    std::string name;
    /// IBSI's, without the aggregation's ending. Empty if it has none.
    std::string tag;
    Group group;
    int statistic;
    /// Maps exist of the features in the set "pyradiomics", and the others describe only regions.
    /// One without a set, or of "shape2d", is not among "all".
    std::vector<std::string_view> sets;
    windowing::Nature nature;

    bool has_map() const;
};

/// Those with maps come first. Stored models name the sets, so none of them may change.
const std::vector<Declaration>& declarations();

}  // namespace chasm::texture
