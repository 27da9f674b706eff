#pragma once

// The neighborhood that a voxel's features describe: a square or cube around it, the directions to
// look in, and what counts as lying beyond the image. Every family of features takes the same.

#include <cstdint>
#include <vector>

#include "core/box.hpp"
#include "core/grid.hpp"

namespace chasm::windowing {

inline constexpr int max_window_2d = 101;
inline constexpr int max_window_3d = 21;
inline constexpr int max_offsets = 256;
/// Of a merged matrix: its steps times the window's voxels.
inline constexpr std::int64_t max_merged_places = 1 << 18;

/// A square in one of the three planes, or a cube.
enum class WindowShape : std::uint8_t { xy, xz, yz, cube };

enum class Padding : std::uint8_t { symmetric, zero, none };

/// The step at `degrees`, a multiple of 45, counterclockwise in the shape's plane (xy for a cube).
Index3 step_at_angle(int degrees, WindowShape shape);

/// The four steps of a plane, or the 13 of a cube.
std::vector<Index3> all_steps(WindowShape shape);

/// Each offset in the shape whose longest part is one of the distances. Of two opposite ones, that
/// which leads to a later voxel.
std::vector<Index3> offsets_at(const std::vector<int>& distances, WindowShape shape);

/// The plane across the thick or only slice of a grid; xy where no axis stands out.
WindowShape slice_plane(const Grid& grid);

struct Window {
    /// Odd.
    int side = 9;
    /// Steps between the two ends of a pair.
    int distance = 1;
    WindowShape shape = WindowShape::xy;
    /// Along the image's axes. Features are averaged over them.
    std::vector<Index3> steps = all_steps(WindowShape::xy);
    /// Counts each pair both ways.
    bool symmetric = true;
    Padding padding = Padding::symmetric;
    /// Sees only voxels of the region.
    bool masked = false;
    /// Counts all steps into one matrix, in place of averaging the features of each.
    bool merged = false;
    /// Unless it is empty, pairs and neighbors lie at the offsets_at() these distances.
    std::vector<int> offsets = {};

    /// How far it extends from its centre along each of the image's axes.
    Index3 reach() const;
};

/// Throws UsageError unless maps can be computed in this window.
void validate(const Window& window);

}  // namespace chasm::windowing
