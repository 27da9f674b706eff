#pragma once

// A block numbers the distinct keys under its tile of windows, so that each warp can count them in
// a small table. Where the tile's levels lie close together, a key is its own number; else a hash
// table finds one.

#include "haralick/cuda/window.cuh"

namespace chasm::haralick::cuda {

/// The windows of a block: a line of them along x for each warp.
struct Tile {
    /// Of the first window.
    const std::int32_t* corner;
    Index3 levels_size;
    Index3 windows;
    /// Of the levels under the windows; see measure().
    std::int32_t lowest = 0;
    std::uint32_t span = 0;

    /// The voxels that a box covers as it moves with the windows.
    __device__ Index3 swept_by(Index3 box) const { return box + windows - Index3{1, 1, 1}; }
    __device__ int offset(Index3 at) const { return offset_in(levels_size, at); }

    /// The whole block calls it. Some voxel must have a level.
    __device__ __forceinline__ void measure(Index3 window) {
        const Raster raster(swept_by(window));
        std::int32_t low = INT32_MAX;
        std::int32_t high = no_level;
        gpu::share_in_block(raster.count(), [&](int voxel) {
            const std::int32_t own = corner[offset(raster.position(voxel))];
            low = own == no_level ? low : lesser(low, own);
            high = greater(high, own);
        });
        lowest = -gpu::block_max(-low);
        span = gpu::block_max(high) - lowest;
    }
};

/// An id is a number, from 1 up, and two bits above it. For a cell of the matrix they are what a
/// pair adds to it: 2 on a symmetric matrix's diagonal, else 1. For a level they tell whether its
/// voxel is a pair's first end (1) and second end (2). What is no pair has id 0.
inline constexpr int number_bits = 14;
inline constexpr unsigned number_mask = (1U << number_bits) - 1;

/// How a block divides its shared memory: a table of 16-bit counts for each warp, which together
/// serve as the hash table first, and then the ids.
struct SharedLayout {
    /// A multiple of 8, for 16-byte stores.
    int counts_each;
    int slots;
    int bytes;

    /// `swept` is the largest box that is numbered.
    SharedLayout(Index3 swept, int warps) {
        const int items = swept.x * swept.y * swept.z;
        counts_each = round_up(items + (warps == 1 ? items / 3 : 0) + 1, 8);
        slots = counts_each * warps;
        bytes = 2 * (slots + swept.x * column_pitch(swept));
    }

    /// An odd number of words, so that neighboring columns start in different banks.
    CHASM_SHARED static int column_pitch(Index3 swept) {
        return (swept.y * swept.z + 1) / 4 * 4 + 2;
    }
};

/// The ids of one direction and key. They lie column by column, z running fastest, so that the face
/// that enters or leaves a window is one range.
template <Key Kind>
class TileNumbers {
public:
    /// Key::first stands for the levels at either end.
    static constexpr bool of_levels = Kind == Key::first;
    static constexpr bool of_cells = Kind == Key::ordered || Kind == Key::unordered;

    /// The whole block makes them together.
    __device__ __forceinline__ TileNumbers(const Job& job, const Tile& tile, const PairBox& box,
                                           const SharedLayout& layout)
        : tile_(tile),
          start_(of_levels ? Index3{} : box.start),
          raster_(tile.swept_by(of_levels ? job.recipe.window : box.size)),
          pitch_(SharedLayout::column_pitch(raster_.size())),
          firsts_(tile.corner + tile.offset(start_)),
          partner_(tile.offset(box.offset)),
          ids_(gpu::shared_memory<std::uint16_t>() + layout.slots) {
        const std::uint32_t highest =
            pair_key(Kind, tile.span, Kind == Key::difference ? 0 : tile.span, tile.span);
        __syncthreads();
        if (highest < static_cast<std::uint32_t>(layout.counts_each - 1)) {
            used_ = static_cast<int>(highest) + 2;
            number(box, [](int /*voxel*/, std::uint32_t key) { return key + 1; });
        } else {
            used_ = raster_.count() + 1;
            gpu::share_in_block(layout.slots / 8,
                                [](int part) { gpu::shared_memory<SixteenBytes>()[part] = {}; });
            __syncthreads();
            number(box, [&](int voxel, std::uint32_t key) {
                return first_with(key, voxel + 1, layout.slots);
            });
        }
        __syncthreads();
    }

    /// All numbers are below this.
    __device__ int used() const { return used_; }
    __device__ int depth() const { return raster_.size().z; }
    /// The ids from this place on, which is counted from the first window's corner.
    __device__ const std::uint16_t* from(int x, int y) const {
        return ids_ + (x - start_.x) * pitch_ + (y - start_.y) * depth();
    }

private:
    __device__ __forceinline__ std::uint32_t key_of(std::int32_t i, std::int32_t j) const {
        const auto lowest = static_cast<std::uint32_t>(tile_.lowest);
        return pair_key(Kind, i - lowest, j - lowest, tile_.span);
    }

    template <class NumberOf>
    __device__ __forceinline__ void number(const PairBox& box, NumberOf number_of) const {
        gpu::share_in_block(raster_.count(), [&](int voxel) {
            const Index3 at = raster_.position(voxel);
            const std::int32_t* first = firsts_ + tile_.offset(at);
            const std::int32_t level = first[0];
            std::int32_t partner = 0;
            unsigned bits = 0;
            if constexpr (of_levels) {
                const auto pairs_with = [&](Index3 other, int apart) {
                    return is_inside(other, raster_.size()) && first[apart] != no_level;
                };
                bits = (pairs_with(at + box.offset, partner_) ? 1 : 0) +
                       (pairs_with(at - box.offset, -partner_) ? 2 : 0);
            } else {
                partner = first[partner_];
                bits = of_cells ? (Kind == Key::unordered && level == partner ? 2 : 1) : 0;
            }
            ids_[at.x * pitch_ + at.y * depth() + at.z] = static_cast<std::uint16_t>(
                lesser(level, partner) == no_level
                    ? 0
                    : (bits << number_bits) + number_of(voxel, key_of(level, partner)));
        });
    }

    /// A slot holds the number of the first voxel that came with its key. Two slots share a word,
    /// because cards before sm_70 have no 16-bit atomics.
    __device__ __forceinline__ unsigned first_with(std::uint32_t key, unsigned own,
                                                   int slots) const {
        unsigned slot = __umulhi(key * 0x9e3779b1U, slots);
        unsigned expected = 0;
        while (true) {
            const unsigned shift = slot % 2 * 16;
            const unsigned seen = atomicCAS(gpu::shared_memory<unsigned>() + slot / 2, expected,
                                            expected | own << shift);
            if (seen == expected) {
                return own;
            }
            expected = seen;
            if (const unsigned holder = seen >> shift & 0xffffU; holder != 0) {
                const std::int32_t* first =
                    firsts_ + tile_.offset(raster_.position(static_cast<int>(holder) - 1));
                if (key_of(first[0], of_levels ? 0 : first[partner_]) == key) {
                    return holder;
                }
                slot = (slot == 0 ? slots : slot) - 1;
                expected = 0;
            }
        }
    }

    const Tile& tile_;
    Index3 start_;
    Raster raster_;
    int pitch_;
    const std::int32_t* firsts_;
    int partner_;
    std::uint16_t* ids_;
    int used_ = 0;
};

}  // namespace chasm::haralick::cuda
