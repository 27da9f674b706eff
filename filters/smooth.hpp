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
    /// Takes all rows of one slice, in raster order.
    void add(int slice, std::span<const float> rows, std::span<const std::int64_t> voxels);
    /// Forgets the slices that this one does not reach.
    void keep_near(int slice);
    /// Sets that slice's rows that have no NaN. All slices within reach must have been added.
    void smooth(int slice, std::span<float> rows) const;

private:
    /// Pixels that follow one another along x, in `box_`.
    struct Run {
        int x;
        int y;
        int length;
        /// Of the first: its place among the footprint's pixels, and among a slice's rows.
        std::int64_t place;
        std::size_t row = 0;
    };
    struct Slice {
        /// Of its rows without NaN.
        std::vector<Run> runs;
        /// For each column and then the weights: the footprint's values, blurred in the plane.
        std::vector<std::vector<float>> planes;
    };

    /// A plane from the first row's value of a column, or with null that of the weights.
    std::vector<float> blurred(std::span<const Run> runs, const float* column) const;
    /// For the footprint's pixels from the slice's first to its last.
    std::vector<float> sum_across(int slice, std::size_t plane) const;

    Index3 grid_size_;
    Box box_;
    std::size_t columns_;
    int threads_;
    /// For each axis, by the distance in voxels.
    std::array<std::vector<float>, 3> weights_;
    /// The footprint's.
    std::vector<Run> runs_;
    std::int64_t pixels_ = 0;
    std::map<int, Slice> slices_;
};

}  // namespace chasm::filters
