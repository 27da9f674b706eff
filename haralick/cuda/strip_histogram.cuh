#pragma once

// Counts equal pairs for a run of windows along x. The warp numbers the distinct keys of the strip
// under those windows, turns the table of numbers into counts, and slides over the strip. Where the
// strip's levels lie close together, a key is its own number; else a hash table finds one.

#include "haralick/cuda/window.cuh"

namespace chasm::haralick::cuda {

/// Divides numbers below 2^16 by one multiplication.
struct SmallDivisor {
    unsigned reciprocal;

    /// `divisor` is 2 or more.
    __device__ explicit SmallDivisor(int divisor) : reciprocal(~0U / divisor + 1) {}
    __device__ int quotient(unsigned value) const {
        return static_cast<int>((std::uint64_t{value} * reciprocal) >> 32);
    }
};

/// The voxels under a run of windows. A pair is kept at its first end.
struct Strip {
    const std::int32_t* corner;
    Index3 levels_size;
    Index3 window;
    int windows;
    /// Of its levels; see measure().
    std::int32_t lowest = 0;
    std::uint32_t span = 0;
    SmallDivisor by_width{window.x + windows - 1};
    SmallDivisor by_height{window.y};

    __device__ int face() const { return window.y * window.z; }
    __device__ Index3 size() const { return {window.x + windows - 1, window.y, window.z}; }
    __device__ int voxels() const { return face() * size().x; }

    /// Voxels are counted along x first, so that a warp's loads coalesce.
    __device__ Index3 position(int voxel) const {
        const int line = by_width.quotient(voxel);
        const int slice = by_height.quotient(line);
        return {voxel - line * size().x, line - slice * window.y, slice};
    }
    /// Items are counted face by face, so the face that enters or leaves a window is one range.
    __device__ int item(Index3 at) const { return at.x * face() + at.z * window.y + at.y; }

    /// `at` lies in the strip.
    __device__ std::int32_t operator[](Index3 at) const {
        return corner[at.x + levels_size.x * (at.y + levels_size.y * at.z)];
    }
    __device__ std::int32_t level(Index3 at) const {
        return is_inside(at, size()) ? (*this)[at] : no_level;
    }

    /// The whole warp calls it. Some voxel must have a level.
    __device__ __forceinline__ void measure() {
        std::int32_t low = INT32_MAX;
        std::int32_t high = no_level;
        for (int voxel = gpu::thread_index(); voxel < voxels(); voxel += gpu::warp_size) {
            const std::int32_t own = (*this)[position(voxel)];
            low = own == no_level ? low : lesser(low, own);
            high = greater(high, own);
        }
        lowest = gpu::warp_reduce(low, [](int a, int b) { return lesser(a, b); });
        span = gpu::warp_max(high) - lowest;
    }
};

class StripHistogram {
public:
    /// An id is a slot of the table, and flags. An id for pairs has `first_end`, and `diagonal` on
    /// a symmetric matrix's diagonal. An id for levels has a flag for each end that its voxel is.
    static constexpr unsigned slot_mask = 0x3fff;
    static constexpr unsigned first_end = 0x4000;
    static constexpr unsigned second_end = 0x8000;
    static constexpr unsigned diagonal = 0x8000;

    /// An even number, because two counts share a word. What fits in shared memory fits the mask.
    CHASM_SHARED static int slots_for(int items) { return round_up(items + items / 3 + 1, 2); }
    CHASM_SHARED static int shared_bytes(int items) { return 2 * (slots_for(items) + items); }

    __device__ StripHistogram(const Job& job, const Strip& strip, const PairBox& box)
        : job_(job),
          strip_(strip),
          box_(box),
          slots_(slots_for(strip.voxels())),
          table_(gpu::shared_memory<std::uint16_t>()),
          ids_(table_ + slots_) {}

    /// Key::first numbers levels, for either end.
    __device__ __forceinline__ void number(Key key) {
        key_ = key;
        switch (key) {
            case Key::sum:
                return number<Key::sum>();
            case Key::difference:
                return number<Key::difference>();
            case Key::ordered:
                return number<Key::ordered>();
            case Key::unordered:
                return number<Key::unordered>();
            default:
                return number<Key::first>();
        }
    }

    /// Gives lane k the sum of log2 of the counts in window k, over the chosen ends. For a key of
    /// whole cells, also sets `cells`.
    __device__ __forceinline__ std::int64_t slide(unsigned ends, CellCounts& cells) const {
        const bool whole_cells = key_ == Key::ordered || key_ == Key::unordered;
        Tally tally;
        std::int64_t result = 0;
        int largest = 0;
        fill_table(0);
        change(0, box_.size.x - 1, ends, 1, tally);
        for (int window = 0; window < strip_.windows; ++window) {
            const bool mine = window == gpu::thread_index();
            change(window + box_.size.x - 1, 1, ends, 1, tally);
            const std::int64_t log_sum = gpu::warp_sum(tally.log_sum);
            result = mine ? log_sum : result;
            if (whole_cells) {
                // The window is searched only when its largest cell may have shrunk.
                const int reached = gpu::warp_max(tally.grew_to);
                const bool shrank = gpu::warp_max(tally.shrank_from) == largest;
                largest =
                    shrank && reached < largest ? largest_cell(window) : greater(largest, reached);
                tally.grew_to = tally.shrank_from = 0;
                const CellCounts found{gpu::warp_sum(tally.cell_sum), largest};
                cells = mine ? found : cells;
            }
            change(window, 1, ends, -1, tally);
        }
        return result;
    }

private:
    static constexpr std::uint16_t empty = 0xffff;

    /// One lane's part of the sums, which alone has no meaning.
    struct Tally {
        std::int64_t log_sum = 0;
        int cell_sum = 0;
        /// The largest counts that changed since the last window.
        int grew_to = 0;
        int shrank_from = 0;
    };

    template <Key Kind>
    __device__ __forceinline__ std::uint32_t key_of(std::int32_t i, std::int32_t j) const {
        const auto lowest = static_cast<std::uint32_t>(strip_.lowest);
        return pair_key(Kind, i - lowest, j - lowest, strip_.span);
    }

    template <Key Kind>
    __device__ __forceinline__ void number() const {
        const std::uint32_t span = strip_.span;
        const std::uint32_t highest_key =
            pair_key(Kind, span, Kind == Key::difference ? 0 : span, span);
        const bool hashed = highest_key >= static_cast<std::uint32_t>(slots_);
        __syncwarp();
        if (hashed) {
            fill_table(empty);
        }
        CHASM_NO_UNROLL
        for (int voxel = gpu::thread_index(); voxel < strip_.voxels(); voxel += gpu::warp_size) {
            const Index3 at = strip_.position(voxel);
            const std::int32_t level = strip_[at];
            const std::int32_t partner = strip_.level(at + box_.offset);
            unsigned id = partner != no_level ? first_end : 0;
            id |= Kind == Key::unordered && level == partner ? diagonal : 0;
            id |= Kind == Key::first && strip_.level(at - box_.offset) != no_level ? second_end : 0;
            if (level == no_level) {
                id = 0;
            } else if (id != 0) {
                const std::uint32_t key = key_of<Kind>(level, partner);
                id |= hashed ? find_slot<Kind>(voxel, key) : key;
            }
            ids_[strip_.item(at)] = static_cast<std::uint16_t>(id);
        }
    }

    /// A slot of the table holds the first voxel that came with its key.
    template <Key Kind>
    __device__ __forceinline__ unsigned find_slot(int voxel, std::uint32_t key) const {
        auto slot = static_cast<int>((std::uint64_t{hash_of(key)} * slots_) >> 32);
        while (true) {
            const std::uint16_t holder =
                atomicCAS(table_ + slot, empty, static_cast<std::uint16_t>(voxel));
            if (holder == empty) {
                return slot;
            }
            const Index3 at = strip_.position(holder);
            if (key_of<Kind>(strip_[at], Kind == Key::first ? 0 : strip_[at + box_.offset]) ==
                key) {
                return slot;
            }
            slot = slot + 1 == slots_ ? 0 : slot + 1;
        }
    }

    __device__ __forceinline__ void fill_table(std::uint16_t value) const {
        __syncwarp();
        for (int slot = gpu::thread_index(); slot < slots_; slot += gpu::warp_size) {
            table_[slot] = value;
        }
        __syncwarp();
    }

    __device__ __forceinline__ int increment_of(unsigned id) const {
        return key_ == Key::unordered && (id & diagonal) != 0 ? 2 : 1;
    }

    /// Adds (sign 1) or drops (-1) columns of pairs. An atomic returns the count that it changed,
    /// so the lanes' gains add up to the same total in any order.
    __device__ __forceinline__ void change(int column, int columns, unsigned ends, int sign,
                                           Tally& tally) const {
        for (unsigned end = first_end; end <= second_end; end *= 2) {
            const int begin =
                (box_.start.x + column + (end == second_end ? box_.offset.x : 0)) * strip_.face();
            const int past = (ends & end) != 0 ? begin + columns * strip_.face() : begin;
            for (int item = begin + gpu::thread_index(); item < past; item += gpu::warp_size) {
                const unsigned id = ids_[item];
                if ((id & end) == 0) {
                    continue;
                }
                // Neither count of a word leaves its half.
                const unsigned shift = id % 2 * 16;
                const unsigned word =
                    atomicAdd(gpu::shared_memory<unsigned>() + (id & slot_mask) / 2,
                              static_cast<unsigned>(sign) << shift);
                const auto before = static_cast<int>((word >> shift) & 0xffffU);
                const int after = before + sign;
                const int increment = increment_of(id);
                tally.log_sum +=
                    after * job_.logs[after * increment] - before * job_.logs[before * increment];
                tally.grew_to = greater(tally.grew_to, sign > 0 ? after * increment : 0);
                tally.shrank_from = greater(tally.shrank_from, sign < 0 ? before * increment : 0);
                tally.cell_sum += (after * after - before * before) * increment;
            }
        }
        __syncwarp();
    }

    __device__ __forceinline__ int largest_cell(int window) const {
        const int begin = (box_.start.x + window) * strip_.face();
        const int past = begin + box_.size.x * strip_.face();
        int largest = 0;
        for (int item = begin + gpu::thread_index(); item < past; item += gpu::warp_size) {
            const unsigned id = ids_[item];
            if ((id & first_end) != 0) {
                largest = greater(largest, table_[id & slot_mask] * increment_of(id));
            }
        }
        __syncwarp();
        return gpu::warp_max(largest);
    }

    const Job& job_;
    const Strip& strip_;
    const PairBox& box_;
    int slots_;
    std::uint16_t* table_;
    std::uint16_t* ids_;
    Key key_ = Key::sum;
};

}  // namespace chasm::haralick::cuda
