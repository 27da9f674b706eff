#pragma once

// Gray levels, which are shared with the other families. Start from windowing/levels.hpp.

#include "windowing/levels.hpp"

namespace chasm::haralick {

using windowing::assign_levels;
using windowing::LevelImage;
using windowing::LevelMode;
using windowing::LevelSettings;
using windowing::max_level_span;
using windowing::no_level;

}  // namespace chasm::haralick
