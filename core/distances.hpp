#pragma once

#include <array>

#include "core/volume.hpp"

namespace chasm {

/// For each voxel, the square of the exact Euclidean distance from its centre to that of the
/// nearest voxel that is not 0, or with `to_zero` that is 0. Infinite if there is none.
Volume<float> squared_distances(const Mask& mask, const std::array<double, 3>& spacing,
                                bool to_zero);

}  // namespace chasm
