#pragma once

// Marching cubes for a mask. A cube's corners are eight voxels' centres, with a bit for each in
// raster order, and the surface cuts its edges halfway.

#include <array>
#include <vector>

#include "core/box.hpp"

namespace chasm::texture {

/// In half voxels from the cube's first corner, counterclockwise as seen from outside the region.
using Triangle = std::array<Index3, 3>;

/// PyRadiomics' surface has holes where voxels touch only along an edge.
const std::vector<Triangle>& triangles_in_cube(unsigned corners, bool as_pyradiomics);

}  // namespace chasm::texture
