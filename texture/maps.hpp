#pragma once

// First-order, run, zone, dependence and gray-tone features in a window around each voxel. They are
// one Family because they share the sorting of a window's voxels by level. Its features are the
// first of declarations(), in that order.

#include "texture/features.hpp"

namespace chasm::texture {

windowing::Family texture_family();

}  // namespace chasm::texture
