#pragma once

// The voxel features that take no window and no gray levels, each a family of one.

#include "windowing/family.hpp"

namespace chasm::filters {

/// The preprocessed value.
windowing::Family intensity_family();

/// MALD's local difference, with its default width and gap.
windowing::Family local_difference_family();

/// The least chi-square distance to a neighbor, after subtracting a negative minimum.
windowing::Family chi_square_family();

}  // namespace chasm::filters
