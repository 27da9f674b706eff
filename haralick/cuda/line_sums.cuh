#pragma once

#include "haralick/cuda/tile_numbers.cuh"

namespace chasm::haralick::cuda {

/// The windows of a tile's line that are wanted. Window k is lane k's.
struct Line {
    int y;
    int first;
    int last;

    __device__ bool is_empty() const { return last < first; }
};

/// With so few levels, most sums of a symmetric matrix over a column of pairs fit 32 bits.
CHASM_SHARED bool is_narrow(const Recipe& recipe) {
    return recipe.symmetric && recipe.weight_table_size <= 128;
}

/// As PairSums::add() for each pair of a column, from the first end of its first. `Couples` has a
/// bit for each couple of weights that is needed.
template <int Couples>
__device__ __forceinline__ PairSums narrow_column(const Job& job, const Tile& tile,
                                                  const std::int32_t* top, const PairBox& box) {
    const int partner = tile.offset(box.offset);
    PairSums sums;
    std::int32_t s2 = 0;
    std::int32_t d2 = 0;

    std::int32_t s3 = 0;
    CHASM_NO_UNROLL
    for (int z = 0; z < box.size.z; ++z) {
        const std::int32_t* first = top + tile.offset({0, 0, z});
        CHASM_NO_UNROLL
        for (int y = box.size.y; y > 0; --y, first += tile.levels_size.x) {
            const std::int32_t i = first[0];
            const std::int32_t j = first[partner];
            if (lesser(i, j) == no_level) {
                continue;
            }
            const std::int32_t sum = i + j;
            const std::int32_t difference = magnitude(i - j);
            const auto square = static_cast<std::uint32_t>(sum * sum);
            ++sums.pairs;
            sums.s += sum;
            sums.d += difference;
            s2 += sum * sum;
            d2 += difference * difference;
            s3 += sum * sum * sum;
            sums.s4 += std::uint64_t{square} * square;

            CHASM_UNROLL
            for (int couple = 0; couple < couple_count; ++couple) {
                if ((Couples >> couple & 1) != 0) {
                    sums.weights.couples[couple] += job.weights[difference].couples[couple];
                }
            }
        }
    }
    sums.s2 = s2;
    sums.d2 = d2;

    sums.s3 = s3;
    return sums;
}

/// The sums of one direction's column of pairs, which is counted from the line's first window.
/// One that is not wanted has none.
template <bool Symmetric, bool Narrow>
__device__ __forceinline__ PairSums column_sums(const Job& job, const Tile& tile, const Line& line,
                                                const PairBox& box, int x, bool is_wanted) {
    const std::int32_t* top = tile.corner + tile.offset(box.start + Index3{x, line.y, 0});
    if constexpr (Narrow) {
        if (!is_wanted) {
            return {};
        }
        // The first couple serves the usual features.
        return job.recipe.needs.weighted < 4
                   ? narrow_column<1>(job, tile, top, box)
                   : narrow_column<(1 << couple_count) - 1>(job, tile, top, box);
    } else {
        const int partner = tile.offset(box.offset);
        PairSums column;
        for (int z = 0; z < box.size.z && is_wanted; ++z) {
            const std::int32_t* first = top + tile.offset({0, 0, z});
            CHASM_NO_UNROLL
            for (int y = box.size.y; y > 0; --y, first += tile.levels_size.x) {
                column.add<Symmetric>(job, first[0], first[partner]);
            }
        }
        return column;
    }
}

/// The sums of each lane's window, which has `width` columns. Lanes take `column_at(x, is_wanted)`
/// for one each, and a window is the difference of two running totals over the columns.
template <class ColumnAt>
__device__ __forceinline__ PairSums window_sums(const Job& job, const Line& line, int width,
                                                ColumnAt column_at) {
    const int lane = gpu::lane_index();
    const int columns = line.last + width;
    PairSums sums;
    CHASM_NO_UNROLL
    for (int base = line.first; base < columns; base += gpu::warp_size) {
        const PairSums column = column_at(base + lane, base + lane < columns);
        const int before = lane - base - 1;
        const int last = lesser(before + width, gpu::warp_size - 1);
        sums.combine(job.recipe, column, [&](auto sum, auto own) {
            const auto running = gpu::warp_prefix_sum(own);
            const auto to_last = __shfl_sync(gpu::whole_warp, running, last);
            const auto to_before = __shfl_sync(gpu::whole_warp, running, before);
            return sum + (last >= 0 ? to_last : 0) - (before >= 0 ? to_before : 0);
        });
    }
    return sums;
}

}  // namespace chasm::haralick::cuda
