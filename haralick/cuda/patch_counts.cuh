#pragma once

// How often each pair of a small window has its key, for a patch of 8 x 4 windows, one a lane.
// Each pair under the patch has a row of 32 bytes. The pairs with one key add 1 to the first such
// pair's row, in the bytes of the windows that hold them, and then all take a copy of that row.

#include "haralick/cuda/small_windows.cuh"

namespace chasm::haralick::cuda {

inline constexpr int patch_width = 8;
inline constexpr int patch_height = gpu::warp_size / patch_width;

__device__ __forceinline__ Index3 place_in_patch() {
    return {gpu::lane_index() % patch_width, gpu::lane_index() / patch_width, 0};
}

/// One direction's pairs under the patch, in shared memory. A *cell* is the place of a pair.
class Patch {
public:
    CHASM_SHARED explicit Patch(Index3 pair_box)
        : box_(pair_box),
          size_(pair_box + Index3{patch_width - 1, patch_height - 1, 0}),
          cells_(size_.x * size_.y * size_.z),
          slots_(round_up(cells_ * 5 / 2, 4 * gpu::warp_size)) {}

    CHASM_SHARED int shared_bytes() const { return owners_start() + 2 * cells_; }

    __device__ Index3 box() const { return box_; }
    __device__ const PairKey* keys() const { return at<PairKey>(keys_start()); }
    /// Room for 32 bytes a cell, which count() overwrites.
    template <class T>
    __device__ T* scratch() const {
        return gpu::shared_memory<T>();
    }

    /// The lanes share out the cells. Each always gets the same ones.
    template <class Visit>
    __device__ __forceinline__ void for_each_cell(Visit visit) const {
        CHASM_NO_UNROLL
        for (int cell = gpu::thread_index(); cell < cells_; cell += gpu::warp_size) {
            visit(cell);
        }
    }

    /// Calls `visit(first cell, width)` for each line of the lane's own window. The width is a
    /// constant of its type, so that loops over it unroll.
    template <int Width = max_product_window, class Visit>
    __device__ __forceinline__ void for_each_line(Visit visit) const {
        with_constant<1, Width>(box_.x, [&](auto width) {
            int first = place_in_patch().y * size_.x + place_in_patch().x;
            CHASM_NO_UNROLL
            for (int z = box_.z; z > 0; --z, first += (patch_height - 1) * size_.x) {
                int y = box_.y;
                CHASM_NO_UNROLL
                do {
                    visit(first, width);
                    first += size_.x;
                } while (--y > 0);
            }
        });
    }

    /// Sums `term(cell)` over the lane's window: each line from the left, and then the lines.
    template <class Term>
    __device__ __forceinline__ auto sum_by_rows(Term term) const -> decltype(term(0)) {
        decltype(term(0)) total{};
        for_each_line([&](int first, auto width) {
            auto row = term(first);
            CHASM_UNROLL
            for (int x = 1; x < decltype(width)::value; ++x) {
                row += term(first + x);
            }
            total += row;
        });
        return total;
    }

    /// `corner` is that of the first window, in the job's levels. Windows beyond the job's box get
    /// pairs that mean nothing.
    __device__ __forceinline__ void load(const Job& job, Index3 corner, const PairBox& box) const {
        const Index3 levels = job.levels_size();
        const std::int32_t* firsts = job.levels + linear_index(corner + box.start, levels);
        const std::int32_t* seconds = firsts + linear_index(box.offset, levels);
        const Index3 last = job.size - corner + box_ - Index3{2, 2, 0};
        const Raster raster(size_);
        __syncwarp();
        for_each_cell([&](int cell) {
            const Index3 place = raster.position(cell);
            const int voxel =
                offset_in(levels, {lesser(place.x, last.x), lesser(place.y, last.y), place.z});
            at<PairKey>(keys_start())[cell] =
                PairKey::of(firsts[voxel], seconds[voxel], job.recipe.symmetric);
            const unsigned columns = windows_holding(place.x, box_.x);
            at<unsigned>(marks_start())[cell] = bits_to_bytes(columns) +
                                                2 * bits_to_bytes(columns >> 4) +
                                                4 * bits_to_bytes(windows_holding(place.y, box_.y));
        });
        if (gpu::thread_index() < row_words) {
            at<unsigned>(ones_start())[gpu::thread_index()] = each_byte;
        }
        __syncwarp();
    }

    /// Counts the pairs that have the same `key_of(pair)`, each `weight_of(pair)` times. With
    /// `twice`, a pair also counts for the key that `other_key_of` gives it.
    template <class KeyOf, class WeightOf, class OtherKeyOf>
    __device__ __forceinline__ void count(KeyOf key_of, WeightOf weight_of, bool twice,
                                          OtherKeyOf other_key_of) const {
        __syncwarp();
        for (int part = gpu::thread_index(); part < ones_start() / 16; part += gpu::warp_size) {
            scratch<SixteenBytes>()[part] = {};
        }
        __syncwarp();
        auto* owners = at<std::uint16_t>(owners_start());
        for_each_cell([&](int cell) {
            const PairKey pair = keys()[cell];
            int owner = ones_start() / row_bytes;
            if (pair.is_pair()) {
                owner = find_owner(key_of(pair), key_of, cell);
                add_to_row(owner, cell, weight_of(pair));
            }
            owners[cell] = static_cast<std::uint16_t>(owner);
        });
        __syncwarp();
        if (twice) {
            for_each_cell([&](int cell) {
                const PairKey pair = keys()[cell];
                const int owner =
                    pair.is_pair() ? find_owner(other_key_of(pair), key_of, no_cell) : no_cell;
                if (owner != no_cell) {
                    add_to_row(owner, cell, 1);
                }
            });
            __syncwarp();
        }
        for_each_cell([&](int cell) {
            if (const int owner = owners[cell]; owner != cell) {
                scratch<Row>()[cell] = scratch<Row>()[owner];
            }
        });
        __syncwarp();
    }

    template <class KeyOf, class WeightOf>
    __device__ __forceinline__ void count(KeyOf key_of, WeightOf weight_of) const {
        count(key_of, weight_of, false, key_of);
    }

    /// Multiplies the counts of the lane's window into `product`, and gives each to `visit`. What
    /// is no pair has a count of 1.
    template <class Visit>
    __device__ __forceinline__ void multiply(CountProduct& product, Visit visit) const {
        for_each_line([&](int first, auto width) {
            const std::uint8_t* counts =
                scratch<std::uint8_t>() + first * row_bytes + gpu::thread_index();
            product.multiply(row_product<width>([&](int x) {
                visit(counts[x * row_bytes]);
                return counts[x * row_bytes];
            }));
        });
    }

private:
    struct Row {
        SixteenBytes halves[2];
    };
    static constexpr int row_bytes = sizeof(Row);
    static constexpr int row_words = row_bytes / 4;
    static constexpr unsigned each_byte = 0x01010101;
    static constexpr int no_cell = -1;

    CHASM_SHARED int table_start() const { return cells_ * row_bytes; }
    CHASM_SHARED int ones_start() const { return table_start() + 4 * slots_; }
    CHASM_SHARED int keys_start() const { return ones_start() + row_bytes; }
    CHASM_SHARED int marks_start() const { return keys_start() + 8 * cells_; }
    CHASM_SHARED int owners_start() const { return marks_start() + 4 * cells_; }

    template <class T>
    __device__ static T* at(int byte) {
        return reinterpret_cast<T*>(gpu::shared_memory<std::uint8_t>() + byte);
    }

    /// A bit for each window along an axis.
    __device__ static unsigned windows_holding(int place, int length) {
        return ((2U << place) - 1) & ~(((2U << place) - 1) >> length);
    }
    /// The lowest four.
    __device__ static unsigned bits_to_bytes(unsigned bits) {
        return (bits & 15U) * 0x00204081U & each_byte;
    }

    /// The first cell that came with this key. A slot of the hash table holds a cell plus 1, so
    /// `no_cell` claims none.
    template <class KeyOf>
    __device__ __forceinline__ int find_owner(PairKey key, KeyOf key_of, int cell) const {
        const auto whole = static_cast<unsigned>(to_whole(std::fma(key.difference, 38.F, key.sum)));
        auto slot = static_cast<int>(__umulhi(whole * 0x9e3779b1U, slots_));
        while (true) {
            const int holder = atomicCAS(at<int>(table_start()) + slot, 0, cell + 1) - 1;
            if (holder == no_cell) {
                return cell;
            }
            if (key_of(keys()[holder]) == key) {
                return holder;
            }
            slot = slot == 0 ? slots_ - 1 : slot - 1;
        }
    }

    /// A mark's bytes have bit 0 for the left four windows that hold the cell, bit 1 for the right
    /// four, and bit 2 for the rows. Neighboring lanes start at different words, so that at most
    /// four meet in one bank, even in a flat area.
    __device__ __forceinline__ void add_to_row(int owner, int cell, unsigned weight) const {
        const unsigned mark = at<unsigned>(marks_start())[cell];
        const int first_word = gpu::thread_index() % row_words;
        const int first_byte = owner * row_bytes + 4 * first_word;
        CHASM_UNROLL
        for (int step = 0; step < row_words; ++step) {
            const int word = first_word ^ step;
            const bool in_row = (mark & 4U << (word / 2 * 8)) != 0;
            atomicAdd(at<unsigned>(first_byte ^ 4 * step),
                      in_row ? (mark >> word % 2 & each_byte) * weight : 0);
        }
    }

    Index3 box_;
    Index3 size_;
    int cells_;
    int slots_;
};

}  // namespace chasm::haralick::cuda
