#pragma once

// Gaussian smoothing of feature rows inside a region, with the deviation in millimetres. Use it
// after scaling and before training.

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/grid.hpp"
#include "core/volume.hpp"

namespace chasm::filters {

/// How many voxels a Gaussian of that deviation reaches along each axis: four deviations.
Index3 smoothing_reach(const Grid& grid, double deviation_mm);

/// The deviation whose Gaussian averages as much noise away as a plain mean of that many voxels.
double deviation_averaging(const Grid& grid, double voxels);

/// Blurs each column of a region's rows, which are given slice by slice. Only they have weight, so
/// nothing leaks in from outside. Rows with NaN have none, and stay as they are. It holds only the
/// slices within reach, and blurs each in its plane once.
class SliceSmoother {
public:
    /// `footprint` is one slice of `box`, and marks where any slice has a voxel.
    SliceSmoother(const Grid& grid, const Box& box, const Mask& footprint, std::size_t columns,
                  double deviation_mm, int threads);

    /// The most memory that it and its caller's rows will take.
    std::int64_t bytes() const;
    int reach() const { return static_cast<int>(weights_[2].size()) - 1; }

    bool has(int slice) const { return slices_.contains(slice); }
    /// Takes all rows of one slice.
    void add(int slice, std::span<const float> rows, std::span<const std::int64_t> voxels);
    /// Forgets the slices that this one does not reach.
    void keep_near(int slice);
    /// Sets that slice's rows that have no NaN. All slices within reach must have been added.
    void smooth(int slice, std::span<float> rows) const;

private:
    struct Slice {
        /// Each row's place in the footprint; -1 with NaN.
        std::vector<std::int32_t> places;
        /// For each column and then the weights: the footprint's values, blurred in the plane.
        std::vector<std::vector<float>> planes;
    };

    std::vector<float> sum_across(int slice, std::size_t plane) const;

    Index3 grid_size_;
    Box box_;
    std::size_t columns_;
    int threads_;
    /// For each axis, by the distance in voxels.
    std::array<std::vector<float>, 3> weights_;
    /// The footprint's pixels in `box_`, and the reverse.
    std::vector<std::int64_t> pixels_;
    std::vector<std::int32_t> place_of_;
    std::map<int, Slice> slices_;
};

}  // namespace chasm::filters
