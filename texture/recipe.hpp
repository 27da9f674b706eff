#pragma once

// What the CPU's and the GPU's kernels know of a map. A window's voxels are numbered in raster
// order, in window axes, and such a number is a place.

#include <cfloat>

#include "core/box.hpp"
#include "texture/features.hpp"

// Before a short loop over lanes, which GCC would else unroll before it looks for vectors.
#if defined(__CUDACC__) || defined(__clang__)
#define CHASM_INDEPENDENT_LANES
#else
#define CHASM_INDEPENDENT_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace chasm::texture {

struct Comparator {
    std::uint16_t lower;
    std::uint16_t upper;
};

/// Steps are taken in batches of so many.
inline constexpr int step_batch = 16;

/// The 13 neighbors that come earlier in raster order.
inline constexpr int earlier_count = 13;

CHASM_SHARED constexpr Index3 earlier_neighbor(int index) {
    return {index % 3 - 1, index / 3 % 3 - 1, index / 9 - 1};
}

/// Where a window's working arrays start, in bytes. LevelWindow explains them.
struct ScratchLayout {
    /// These must be zero at the start, and are left so.
    int table, counts, earlier;
    int levels, ends, rank_at, members, parents, sizes, listed, steps, differences;
    int bytes;
};

struct Recipe {
    Index3 window;
    int places;
    /// Was subtracted from each level.
    std::int32_t origin;
    int hash_bits;
    bool merged;
    double voxel_mm3;
    double energy_shift;
    int column_count;
    /// For each group, a bit for each statistic that is asked for.
    std::uint32_t wanted[group_count];
    ScratchLayout scratch;
    int step_count;
    int comparator_count;

    /// By group and statistic; -1 for none.
    const std::int8_t* columns;
    /// c·log2(c) and 1/c²
    const double* weighted_logs;
    const double* inverse_squares;
    const Comparator* comparators;
    /// From a place to the next of each step, and to each earlier neighbor.
    const int* step_strides;
    const int* earlier_strides;
    /// How often a step can be taken in the window; see room_at().
    const std::uint8_t* room;
    /// For each place, a bit for each earlier neighbor in the window.
    const std::uint16_t* earlier_inside;
    /// Of some earlier neighbors, one from each cluster that touches: they are joined already.
    const std::uint16_t* unjoined;

    CHASM_SHARED bool wants(Group group, int first = 0, int last = most_statistics - 1) const {
        return (wanted[static_cast<int>(group)] & ((2U << last) - (1U << first))) != 0;
    }
    CHASM_SHARED bool wants_levels() const {
        return wants(Group::histogram) || wants(Group::runs) || wants(Group::zones) ||
               wants(Group::dependence) || wants(Group::tones);
    }
    CHASM_SHARED int room_at(int place, int step) const {
        return (step / step_batch * places + place) * step_batch + step % step_batch;
    }
};

/// Stores those of a group's statistics that are asked for.
class RowWriter {
public:
    CHASM_SHARED RowWriter(const Recipe& recipe, Group group, float* row)
        : columns_(recipe.columns + static_cast<int>(group) * most_statistics), row_(row) {}

    CHASM_SHARED void operator()(int statistic, double value) const {
        if (columns_[statistic] >= 0) {
            row_[columns_[statistic]] = static_cast<float>(lesser<double>(value, FLT_MAX));
        }
    }

private:
    const std::int8_t* columns_;
    float* row_;
};

}  // namespace chasm::texture
