#pragma once

// Moves images and masks between grids. Get an IndexMap from map_between() or respace(), and give
// it to resample() with the box of the new grid that you need.

#include <array>
#include <cstdint>
#include <optional>

#include "core/grid.hpp"
#include "core/view.hpp"

namespace chasm::filters {

/// In the outer half of an end voxel, a value is that of its centre; but `mirrored_bspline` is
/// mirrored about that, as ITK's is.
enum class Interpolation : std::uint8_t { linear, nearest, bspline, mirrored_bspline };

/// From voxel positions of one grid to positions, in voxels, on another.
struct IndexMap {
    /// Row-major.
    std::array<double, 9> matrix{1, 0, 0, 0, 1, 0, 0, 0, 1};
    std::array<double, 3> offset{};

    std::array<double, 3> operator()(const std::array<double, 3>& at) const;
    std::array<double, 3> operator()(Index3 at) const {
        return (*this)(std::array{1.0 * at.x, 1.0 * at.y, 1.0 * at.z});
    }
    /// This map, and then `next`.
    IndexMap then(const IndexMap& next) const;
    IndexMap inverse() const;
    /// To positions that count from the start of a box of the other grid.
    IndexMap into(const Box& box) const;
    /// Whether it only flips, swaps and shifts by whole voxels, so that no value is interpolated.
    bool lossless() const;
};

/// From voxel positions to LPS millimetres.
IndexMap to_physical(const Grid& grid);

/// Through physical space. Grids whose voxels coincide, but for the rounding that file formats
/// bring, get a lossless map.
IndexMap map_between(const Grid& from, const Grid& to);

struct Respaced {
    Grid grid;
    IndexMap to_source;
};

/// What two grids share: their centre, as IBSI defines it, or their first voxels' outer corner.
enum class Alignment : std::uint8_t { centre, corner };

/// A grid of another spacing. Unset axes stay as they are.
Respaced respace(const Grid& source, const std::array<std::optional<double>, 3>& spacing,
                 Alignment alignment = Alignment::centre);

/// The part of a grid of `size` that a box, with a voxel around it, maps to. It may be empty.
Box mapped_box(const Box& box, const IndexMap& map, Index3 size);

/// Whether a position lies in one of the voxels of a grid of `size`.
bool covers(Index3 size, const std::array<double, 3>& at);

/// The source's values at the voxels of `box`. NaN where the source does not cover a voxel.
/// `bspline` is cubic. Beside NaN, a value is linear in the neighbors that are finite.
Volume<double> resample(const Volume<double>& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads);
Volume<double> resample(const ImageView& source, const IndexMap& to_source, const Box& box,
                        Interpolation method, int threads);

/// Likewise for labels, which are 0 where the source does not cover a voxel. `linear` takes a mask,
/// and keeps values of 0.5 and more.
Mask resample(const Mask& source, const IndexMap& to_source, const Box& box, Interpolation method,
              int threads);

/// Likewise for the region of a mask of any type.
Mask resample_region(const ImageView& mask, const IndexMap& to_source, const Box& box,
                     Interpolation method, int threads);

}  // namespace chasm::filters
