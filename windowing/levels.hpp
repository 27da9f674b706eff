#pragma once

// Texture is counted on whole numbers. assign_levels() turns an image's values into such gray
// levels, once for the image, and keeps only the part that windows reach. docs/methods.md defines
// the modes.

#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "core/execution.hpp"
#include "core/volume.hpp"

namespace chasm::windowing {

/// Stands for a voxel that joins no pair.
inline constexpr std::int32_t no_level = std::numeric_limits<std::int32_t>::min();

/// How far apart the highest and the lowest level may lie.
inline constexpr std::int64_t max_level_span = 65535;

enum class LevelMode : std::uint8_t { full, bin_width, bin_count, linear };

struct LevelSettings {
    LevelMode mode = LevelMode::full;
    double width = 0;
    double origin = 0;
    /// Replaces `origin` with the multiple of `width` at or below the region's minimum.
    bool origin_from_region = false;
    int count = 0;
    /// With `full`: values that are fractional or lie too far apart are not refused, but rounded
    /// to the power of two that gives the region 1,024 to 2,048 levels.
    bool may_round = false;
    /// What messages call these settings.
    std::string_view key = "haralick.levels";
};

struct CardLevels;

/// The gray levels of the part of an image that windows reach.
struct LevelImage {
    Volume<std::int32_t> levels;
    Mask region;
    /// The position of this part's first voxel in the whole image.
    Index3 start;
    std::int32_t lowest = 0;
    std::int32_t highest = 0;
    /// Ng, from the levels of the region.
    std::int64_t level_count = 1;
    /// The value of one level where `may_round` rounded; else 1.
    double step = 1;
    bool rounded = false;
    /// The card's copy of the levels and the region, if they were assigned there. Reset it after
    /// changing either.
    std::shared_ptr<const CardLevels> on_card = nullptr;
};

/// Assigns levels to the voxels within `reach` of the region; all others get `no_level` or are
/// cropped away. Non-finite voxels leave the region. Throws Error when nothing is left of it, when
/// `full` meets a fraction, or when the levels span too much.
LevelImage assign_levels(const Volume<double>& image, const Mask& region,
                         const LevelSettings& settings, Index3 reach, int threads = 1);

/// The same, but with `cuda` on the card, if the image fits.
LevelImage assign_levels_on(const Volume<double>& image, const Mask& region,
                            const LevelSettings& settings, Index3 reach,
                            const Execution& execution);

}  // namespace chasm::windowing
