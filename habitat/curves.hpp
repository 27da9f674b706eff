#pragma once

// How the habitats of a dynamic scan take up the contrast.

#include <cstdint>
#include <vector>

#include "core/volume.hpp"

namespace chasm::habitat {

/// A series' signal at the region's voxels, or in a large one at evenly spread ones.
struct TimeCourse {
    static constexpr std::int64_t most_values = 1 << 22;

    std::size_t channel = 0;
    /// From the arrival, which is the time of the last volume of the baseline.
    std::vector<double> times_s;
    /// Each one's linear_index() in the working grid.
    std::vector<std::int64_t> voxels;
    /// For each of them, a value for each time.
    std::vector<float> signal;
};

struct EnhancementCurves {
    std::size_t channel = 0;
    std::vector<double> times_s;
    /// For each habitat from 1 and each time: its mean signal over that before the arrival, less 1.
    /// NaN for an absent habitat.
    std::vector<std::vector<double>> habitats;
};

/// `labels` cover that box of a grid of that size.
EnhancementCurves curves_of(const TimeCourse& course, const Volume<std::uint8_t>& labels,
                            int habitats, const Box& box, Index3 grid_size);

}  // namespace chasm::habitat
