#pragma once

#include <optional>

#include "io/voxels.hpp"

namespace chasm::pipeline {

/// Where a negative value marks the outside of a label image, 0 can only be a habitat, as in
/// scikit-learn. Nothing for any other.
std::optional<io::Voxels> numbered_from_one(const ImageView& labels);

/// What to tell of such an image, after its name.
inline constexpr const char* numbered_from_zero =
    ": its outside is negative, so its 0 is habitat 1, its 1 habitat 2, and so on";

}  // namespace chasm::pipeline
