#pragma once

// How much of a case around its region the settings need, on the working grid and in the images.

#include "habitat/prepare.hpp"

namespace chasm::habitat {

/// Of windows. All of the grid where a feature is defined over the whole image.
Index3 window_margin(const Grid& grid, const Settings& settings);

/// What the channels' steps take around a box. They may follow each other, also through a
/// derivation.
Index3 steps_reach(const Grid& grid, const Box& box, const Settings& settings);

/// All of it, around the region's box.
Index3 needed_margin(const Grid& grid, const Box& region, const Settings& settings);

}  // namespace chasm::habitat
