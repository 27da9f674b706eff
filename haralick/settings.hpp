#pragma once

// What to compute in haralick/maps.hpp: a window, as windowing/window.hpp describes it, and the
// features. `Settings{}` gives the 16 features of the CHASM paper in 9 x 9 windows.

#include <cstdint>
#include <vector>

#include "haralick/features.hpp"
#include "windowing/levels.hpp"
#include "windowing/window.hpp"

namespace chasm::haralick {

using windowing::all_steps;
using windowing::assign_levels;
using windowing::LevelImage;
using windowing::LevelMode;
using windowing::max_level_span;
using windowing::max_window_2d;
using windowing::max_window_3d;
using windowing::no_level;
using windowing::Padding;
using windowing::slice_plane;
using windowing::step_at_angle;
using windowing::WindowShape;

/// Its `offsets` must be empty.
struct Settings : windowing::Window {
    std::vector<Feature> features = chasm_features();
};

/// Throws UsageError unless maps can be computed with these settings.
void validate(const Settings& settings);

}  // namespace chasm::haralick
