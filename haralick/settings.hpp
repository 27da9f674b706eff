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

struct Settings {
    int window = 9;
    int distance = 1;
    WindowShape shape = WindowShape::xy;
    /// Along the image's axes. Features are averaged over them.
    std::vector<Index3> steps = all_steps(WindowShape::xy);
    bool symmetric = true;
    Padding padding = Padding::symmetric;
    bool masked = false;
    std::vector<Feature> features = chasm_features();
    /// Counts all steps into one matrix, in place of averaging the features of each.
    bool merged = false;
};

inline windowing::Window window_of(const Settings& settings) {
    return {settings.window,    settings.distance, settings.shape,  settings.steps,
            settings.symmetric, settings.padding,  settings.masked, settings.merged};
}

/// How far a window extends from its centre along each of the image's axes.
inline Index3 window_reach(const Settings& settings) {
    return window_of(settings).reach();
}

/// Throws UsageError unless maps can be computed with these settings.
void validate(const Settings& settings);

}  // namespace chasm::haralick
