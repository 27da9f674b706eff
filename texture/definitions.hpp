#pragma once

// The features as IBSI writes them, in double precision. Regions and the reference back end use
// these. The kernels have formulas of their own, and are tested against them.

#include <span>

#include "texture/features.hpp"

namespace chasm::texture {

struct Occurrence {
    double value;
    std::int64_t count;
};

/// Each value once, in rising order.
std::vector<Occurrence> occurrences(const std::vector<double>& values);

/// Up to of_values::quartile_dispersion, and the deviation. There must be a value.
Statistics value_statistics(std::span<const Occurrence> values, double energy_shift,
                            double voxel_mm3);

/// With the entropy, the uniformity, the mode and the gradients.
Statistics histogram_statistics(std::span<const Occurrence> levels);

struct SizeCell {
    std::int64_t level;
    std::int64_t size;
    std::int64_t count;
};

/// The cells that are not 0, level by level.
Statistics size_statistics_of(std::span<const SizeCell> matrix, std::int64_t voxels);

/// Of the voxels of one level that have a neighbor.
struct ToneRow {
    std::int64_t level;
    std::int64_t count;
    double differences;
};

Statistics tone_statistics(std::span<const ToneRow> matrix, const Progress& progress);

}  // namespace chasm::texture
