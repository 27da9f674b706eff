#pragma once

// Many windows hold each voxel. So the CPU works out what surrounds a voxel once for a tile, as
// vectors, and a window only cuts that off at its own edges.

#include "core/aligned.hpp"
#include "texture/plan.hpp"

namespace chasm::texture::cpu {

/// Of the windows that LevelMasks takes.
inline constexpr int most_masked_places = 384;
inline constexpr int widest_masked_side = 32;
inline constexpr std::uint8_t no_byte = 255;

struct Tile {
    /// A cell for each voxel under the tile's windows.
    Index3 size;
    int cells() const { return static_cast<int>(voxel_count(size)); }

    /// The region's voxels: the cells of their windows' corners, and their rows of features.
    std::vector<int> corners;
    std::vector<float*> rows;
    /// For each place, from the corner to its cell, and to that in the plane of its kind.
    std::vector<int> cell_at;
    std::vector<int> plane_at;

    // By cell. The levels have `margin` more on either side.
    AlignedVector<std::int32_t> padded_levels;
    int margin = 0;
    const std::int32_t* levels() const { return padded_levels.data() + margin; }
    /// With `has_bytes`, the levels less the lowest, or `no_byte`.
    bool has_bytes = false;
    std::int32_t lowest = 0;
    AlignedVector<std::uint8_t> bytes;
    AlignedVector<double> values;
    /// Without bytes.
    AlignedVector<std::uint16_t> equal_earlier;
    /// For each batch of steps and cell, how many equal voxels follow along each step.
    AlignedVector<std::int8_t> ahead;

    // A plane is one slice of cells, as places of one kind see it.
    AlignedVector<std::uint16_t> dependence;
    AlignedVector<float> differences;

    AlignedVector<std::int8_t> ahead_by_step;
    AlignedVector<std::int32_t> sums;
    AlignedVector<double> window_values;
    AlignedVector<std::byte> scratch;
};

/// From the levels, fills in what the recipe needs.
void survey_tile(const Plan& plan, const Recipe& recipe, Tile& tile);

/// Then writes the rows.
void describe_windows(const Recipe& recipe, Tile& tile);

}  // namespace chasm::texture::cpu
