#pragma once

// Copies what kernels read into dense blocks in window axes, so that they know nothing of planes,
// padding or masks.

#include <cstdint>

#include "windowing/family.hpp"

namespace chasm::windowing {

/// Stands for a voxel outside the region, which has no output row.
inline constexpr std::int32_t no_row = -1;

/// Window axes are the image's, reordered so that a 2D window lies in x and y.
CHASM_SHARED Index3 to_window_axes(Index3 in_image, WindowShape shape) {
    switch (shape) {
        case WindowShape::xz:
            return {in_image.x, in_image.z, in_image.y};
        case WindowShape::yz:
            return {in_image.y, in_image.z, in_image.x};
        default:
            return in_image;
    }
}

inline Box to_window_axes(const Box& in_image, WindowShape shape) {
    return {to_window_axes(in_image.start, shape), to_window_axes(in_image.size, shape)};
}

inline bool mirrors(const Window& window) {
    return !window.masked && window.padding == Padding::symmetric;
}

/// The place inside an axis that `at` is a mirror image of.
CHASM_SHARED int reflect(int at, int size) {
    const std::int64_t period = 2 * std::int64_t{size};
    const std::int64_t phase = (at % period + period) % period;
    return static_cast<int>(phase < size ? phase : period - 1 - phase);
}

/// What lies outside the image, unless the window mirrors it.
inline std::int32_t level_beyond(const Window& window, std::int32_t origin) {
    return !window.masked && window.padding == Padding::zero ? -origin : no_level;
}

struct LevelRange {
    std::int64_t lowest;
    std::int64_t highest;
};

/// The image's levels, and 0 if padding brings it in. Throws Error if they then span too much.
LevelRange levels_in_use(const LevelImage& image, const Window& window);

/// Writes the levels of `block`, which is in window axes and may leave the image, less `origin`.
/// Lines start `pitch` apart; what lies between them is left alone.
void gather_levels(const LevelImage& image, const Window& window, std::int32_t origin,
                   const Box& block, int pitch, std::int32_t* levels);

/// The same for the values, within ±1e18. Beyond the image they are mirrored, or else 0. A voxel
/// counts only where it has a level.
void gather_values(const MapSource& source, const Window& window, const Box& block, int pitch,
                   double* values);

/// Numbers the region voxels of `box` in the image's raster order, and writes the numbers in window
/// axes. Returns how many there are.
std::int32_t gather_rows(const Mask& region, WindowShape shape, const Box& box, std::int32_t* rows);

}  // namespace chasm::windowing
