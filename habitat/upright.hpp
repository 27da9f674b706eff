#pragma once

#include "core/grid.hpp"
#include "habitat/settings.hpp"

namespace chasm::habitat {

/// A grid's voxels in an order that does not depend on how a file stores them. The slices are those
/// of the windows, and each axis runs towards the patient's left, back or head.
class Upright {
public:
    Upright(const Grid& stored, const Channel& channel);

    /// Its size and spacing.
    const Grid& grid() const { return grid_; }
    /// The stored axis that is its x, y or z.
    int stored_axis(int axis) const { return axes_.at(axis); }
    /// A step along its x, y or z, in the stored grid.
    Index3 stored_step(int axis) const;

    Index3 of(Index3 stored) const;
    Box of(const Box& stored) const;
    Index3 stored(Index3 at) const;
    /// From a linear_index() in the stored grid to one in this.
    std::int64_t of(std::int64_t stored) const {
        return linear_index(of(position_of(stored, stored_size_)), grid_.size);
    }

private:
    Index3 stored_size_;
    std::array<int, 3> axes_{};
    std::array<bool, 3> is_flipped_{};
    Grid grid_;
};

/// Puts a row for each voxel, and the voxels' linear_index() values, in rising order of those.
/// Returns the place that each had.
std::vector<std::int32_t> sort_rows(std::vector<std::int64_t>& voxels, std::vector<float>& rows);

}  // namespace chasm::habitat
