#pragma once

// The CPU's way through an image, for every family. A box is cut into tiles of window centres in
// one slice, each is shrunk to its region voxels, and threads take them in turn. A family supplies
// the tiles' size and the work on one.

#include <functional>

#include "windowing/family.hpp"
#include "windowing/gather.hpp"

namespace chasm::windowing {

/// The output rows of a box, in window axes; `no_row` outside the region.
struct RowMap {
    Box box;
    const std::int32_t* rows;

    const std::int32_t* at(Index3 position) const {
        return rows + linear_index(position - box.start, box.size);
    }
};

/// One thread's memory, and the work on one tile.
class TileWorker {
public:
    virtual ~TileWorker() = default;

    /// Writes the rows of the region voxels among `centres`, which are in window axes.
    virtual void compute(const Box& centres, const RowMap& row_map, float* output) = 0;
};

struct Tiling {
    WindowShape shape;
    std::size_t columns;
    /// For a box of that size in window axes. A tile is one slice deep.
    std::function<Index3(Index3)> tile_size;
    /// Called once by each thread that gets a tile.
    std::function<std::unique_ptr<TileWorker>()> make_worker;
};

std::unique_ptr<FeatureMapper> make_tiled_mapper(const Mask& region, Tiling tiling, int threads);

}  // namespace chasm::windowing
