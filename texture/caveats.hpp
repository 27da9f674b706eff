#pragma once

#include "texture/features.hpp"

namespace chasm::texture {

/// Why some of these features, which are places in declarations(), mean little at those levels.
std::vector<windowing::Caveat> caveats_about(const windowing::LevelImage& image,
                                             windowing::WindowShape plane,
                                             std::span<const int> features);

}  // namespace chasm::texture
