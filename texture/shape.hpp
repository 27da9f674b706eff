#pragma once

#include "texture/features.hpp"

namespace chasm::texture {

/// The statistics of_shape of the voxels that are not 0, in mm. NaN for one that they lack.
/// PyRadiomics has another mesh, and its variances along the axes divide by n.
Statistics shape_statistics(const Mask& region, const std::array<double, 3>& spacing,
                            bool as_pyradiomics = false);

}  // namespace chasm::texture
