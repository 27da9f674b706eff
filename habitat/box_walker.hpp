#pragma once

#include "core/box.hpp"

namespace chasm::habitat {

/// Finds the places in a box of voxels that are given by their index in the whole grid. In rising
/// order that takes a division for each line instead of for each voxel.
class BoxWalker {
public:
    BoxWalker(Index3 grid_size, const Box& box) : grid_size_(grid_size), box_(box) {}

    /// The voxel must lie in the box.
    std::int64_t place_of(std::int64_t index) {
        if (index >= line_end_ || index < line_end_ - grid_size_.x) {
            const Index3 at = position_of(index, grid_size_);
            line_end_ = index - at.x + grid_size_.x;
            shift_ = linear_index(at - box_.start, box_.size) - index;
        }
        return index + shift_;
    }

private:
    Index3 grid_size_;
    Box box_;
    std::int64_t line_end_ = 0;
    std::int64_t shift_ = 0;
};

}  // namespace chasm::habitat
