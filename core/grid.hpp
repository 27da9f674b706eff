#pragma once

// A Grid places an image in the patient, as ITK and DICOM do. `Grid{size, spacing}` is enough where
// all of a case's images share it.

#include <array>

#include "core/box.hpp"

namespace chasm {

/// Where an image's voxels lie, in LPS millimetres.
struct Grid {
    Index3 size;
    std::array<double, 3> spacing{1, 1, 1};
    std::array<double, 3> origin{0, 0, 0};
    /// Row-major; column k is the direction of the image's axis k.
    std::array<double, 9> direction{1, 0, 0, 0, 1, 0, 0, 0, 1};
    /// After resampling, the thick_axis() that it had before.
    int was_thick = -1;
};

/// The one whose voxels are over 1.5 times as long as along the others; -1 without one.
inline int thick_axis(const Grid& grid) {
    for (int axis = 0; axis < 3; ++axis) {
        if (grid.spacing.at(axis) >
            1.5 * greater(grid.spacing.at((axis + 1) % 3), grid.spacing.at((axis + 2) % 3))) {
            return axis;
        }
    }
    return -1;
}

/// In mm3.
inline double voxel_volume(const Grid& grid) {
    return grid.spacing[0] * grid.spacing[1] * grid.spacing[2];
}

std::array<double, 3> physical_point(const Grid& grid, Index3 voxel);

/// The inverse of physical_point(), in voxels. The grid's axes must be at right angles.
std::array<double, 3> voxel_position(const Grid& grid, const std::array<double, 3>& point);

/// The grid of a box of its voxels.
Grid part_of(const Grid& grid, const Box& box);

}  // namespace chasm
