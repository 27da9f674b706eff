#pragma once

#include "core/grid.hpp"
#include "habitat/adaptive/table.hpp"
#include "habitat/context.hpp"

namespace chasm::habitat::adaptive {

/// By the golden ratio, which no line or slice of an image keeps step with: `count` rising places
/// under `size`. Some come twice if there are fewer.
std::vector<std::int64_t> spread_over(std::int64_t size, std::int64_t count);

/// That many of its rows, at those places.
Table sample_of(const Table& table, std::int64_t count);

/// Consecutive slices of a case, on its upright grid, with the voxels that have features.
struct Slab {
    Grid grid;
    /// Holds the voxels.
    Box box;
    Table rows = {};
    /// Rising.
    std::vector<std::int64_t> voxels = {};
    /// Its own rows. The others are a margin, which smoothing needs.
    std::size_t begin = 0;
    std::size_t end = 0;
    /// Among all of the case's rows, the place of row 0.
    std::int64_t first = 0;

    /// Those of some rising places among the case's rows that are its own, as its rows.
    std::vector<std::size_t> own_among(std::span<const std::int64_t> places) const;
    /// Each column of a table like `rows`, as its Gaussian mean over the voxels.
    Table smoothed(Table table, std::vector<double> deviations_mm, const Context& context) const;
    /// Likewise for one column, within each slice.
    Table blurred(Table column, double pixels, const Context& context) const;
    /// Every `step`th slice from `from` until before `to`, without a margin.
    Slab slices(int from, int to, int step = 1) const;

    /// Calls `visit(row, other row)` for the pairs that start at those rising rows, take one of the
    /// steps, and end at a voxel.
    template <class Visit>
    void for_each_pair(std::span<const std::size_t> starts, std::span<const Index3> steps,
                       const Visit& visit) const {
        // The ends rise with the starts.
        std::vector<std::size_t> ends(steps.size());
        for (const std::size_t start : starts) {
            const Index3 at = position_of(voxels[start], grid.size);
            for (std::size_t turn = 0; turn < steps.size(); ++turn) {
                if (!is_inside(at + steps[turn], grid.size)) {
                    continue;
                }
                const std::int64_t wanted = linear_index(at + steps[turn], grid.size);
                std::size_t& other = ends[turn];
                while (other < voxels.size() && voxels[other] < wanted) {
                    ++other;
                }
                if (other < voxels.size() && voxels[other] == wanted) {
                    visit(start, other);
                }
            }
        }
    }
};

}  // namespace chasm::habitat::adaptive
