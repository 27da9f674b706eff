#pragma once

// Positions, sizes and boxes of voxels. x is the column, y the row and z the slice, and x runs
// fastest in memory, as in a C-ordered NumPy array of shape (z, y, x).

#include <cstdint>
#include <vector>

#include "core/host_device.hpp"

namespace chasm {

/// A voxel position, an offset or a size: column, row and slice.
struct Index3 {
    int x = 0;
    int y = 0;
    int z = 0;

    CHASM_SHARED constexpr int operator[](int axis) const {
        if (axis == 0) {
            return x;
        }
        return axis == 1 ? y : z;
    }
    bool operator==(const Index3&) const = default;
};

CHASM_SHARED constexpr Index3 operator+(Index3 a, Index3 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

CHASM_SHARED constexpr Index3 operator-(Index3 a, Index3 b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

CHASM_SHARED constexpr Index3 operator*(int factor, Index3 a) {
    return {factor * a.x, factor * a.y, factor * a.z};
}

/// The greater along each axis.
CHASM_SHARED constexpr Index3 max_each(Index3 a, Index3 b) {
    return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

CHASM_SHARED constexpr std::int64_t voxel_count(Index3 size) {
    return std::int64_t{size.x} * size.y * size.z;
}

/// x + nx·(y + ny·z). Also right for offsets, whose parts may be negative.
CHASM_SHARED constexpr std::int64_t linear_index(Index3 at, Index3 size) {
    return at.x + size.x * (at.y + std::int64_t{size.y} * at.z);
}

CHASM_SHARED constexpr Index3 position_of(std::int64_t index, Index3 size) {
    const std::int64_t line = index / size.x;
    return {static_cast<int>(index % size.x), static_cast<int>(line % size.y),
            static_cast<int>(line / size.y)};
}

CHASM_SHARED constexpr bool is_inside(Index3 at, Index3 size) {
    return at.x >= 0 && at.y >= 0 && at.z >= 0 && at.x < size.x && at.y < size.y && at.z < size.z;
}

struct Box {
    Index3 start;
    Index3 size;

    bool operator==(const Box&) const = default;
};

/// Calls `visit(position)` for each voxel of the box, x fastest.
template <class Visit>
void for_each_voxel(const Box& box, const Visit& visit) {
    const Index3 end = box.start + box.size;
    for (int z = box.start.z; z < end.z; ++z) {
        for (int y = box.start.y; y < end.y; ++y) {
            for (int x = box.start.x; x < end.x; ++x) {
                visit(Index3{x, y, z});
            }
        }
    }
}

/// The box with `margin` added on each side.
Box grown(const Box& box, Index3 margin);

/// The part of the box that lies in an image of that size.
Box clipped(const Box& box, Index3 size);

/// Covers the box with pieces of at most `piece`, in raster order.
std::vector<Box> tiled(const Box& box, Index3 piece);

/// Cuts the box into runs of slices, rows or voxels, each of at most `max_voxels`. Taken one after
/// another, their voxels keep the box's raster order.
std::vector<Box> raster_chunks(const Box& box, std::int64_t max_voxels);

}  // namespace chasm
