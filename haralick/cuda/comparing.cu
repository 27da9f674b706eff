// Small windows: each thread compares all pairs of its window with one another. There are no
// branches on data and no scratch memory beyond the block's tile.

#include <algorithm>

#include "haralick/cuda/window.cuh"
#include "haralick/formulas/direct_moments.hpp"

namespace chasm::haralick::cuda {
namespace {

constexpr int tile_width = 32;
constexpr int tile_height = 8;
constexpr int block_threads = tile_width * tile_height;

/// i + j and i - j (|i - j| in a symmetric matrix), which floats hold exactly. What is no pair is
/// NaN, which equals nothing.
struct alignas(8) PairKey {
    float sum;
    float difference;
};

/// The pairs of one thread's window.
struct KeyWindow {
    const PairKey* corner;
    Index3 size;
    int pitch;
    int slice_cells;

    /// Calls `visit(line)` for each line of `size.x` keys.
    template <class Visit>
    __device__ __forceinline__ void for_each_line(Visit visit) const {
        CHASM_NO_UNROLL
        for (int z = 0; z < size.z; ++z) {
            CHASM_NO_UNROLL
            for (int y = 0; y < size.y; ++y) {
                visit(corner + z * slice_cells + y * pitch);
            }
        }
    }

    template <class Visit>
    __device__ __forceinline__ void for_each_key(Visit visit) const {
        for_each_line([&](const PairKey* line) {
            for (int x = 0; x < size.x; ++x) {
                visit(line[x]);
            }
        });
    }
};

/// How many pairs of the window share each key with one pair. Floats count at twice the rate of
/// integers on most cards, and exactly.
struct Matches {
    float sum = 0;
    float difference = 0;
    float joint = 0;

    /// Comparisons that give 0 or 1 are one instruction each, and so is each sum of them.
    template <bool Symmetric>
    __device__ __forceinline__ void compare(PairKey own, PairKey other) {
        const float equal_sums = own.sum == other.sum ? 1.0F : 0.0F;
        const float equal_differences = own.difference == other.difference ? 1.0F : 0.0F;
        sum += equal_sums;
        joint = std::fma(equal_sums, equal_differences, joint);
        if constexpr (Symmetric) {
            difference += equal_differences;
        } else {
            difference += std::fabs(own.difference) == std::fabs(other.difference) ? 1.0F : 0.0F;
        }
    }
};

/// Multiplies counts in the order of CountProduct. What is no pair has count 0, and is passed over.
struct RowProducts {
    CountProduct product;
    float row = 1;

    __device__ __forceinline__ void add(float count) { row *= greater(count, 1.0F); }
    __device__ __forceinline__ void end_row() {
        product.multiply(row);
        row = 1;
    }
};

__device__ __forceinline__ PairKey no_pair() {
    const auto nan = portable::bit_cast<float>(0x7fc00000);
    return {nan, nan};
}

/// `Run` pairs of a line stay in registers while the window's pairs pass by, so they share each
/// load.
template <bool Symmetric, int Run>
__device__ __forceinline__ void count_in_runs(const KeyWindow& window, PairCounts& counts) {
    RowProducts sum;
    RowProducts difference;
    RowProducts joint;
    window.for_each_line([&](const PairKey* line) {
        for (int first = 0; first < window.size.x; first += Run) {
            PairKey own[Run];
            Matches matches[Run];
            CHASM_UNROLL
            for (int x = 0; x < Run; ++x) {
                own[x] = Symmetric || first + x < window.size.x ? line[first + x] : no_pair();
            }
            window.for_each_line([&](const PairKey* others) {
                // A symmetric run is a whole line, so this loop has a known length.
                for (int other = 0; other < (Symmetric ? Run : window.size.x); ++other) {
                    const PairKey key = others[other];
                    CHASM_UNROLL
                    for (int x = 0; x < Run; ++x) {
                        matches[x].template compare<Symmetric>(own[x], key);
                    }
                }
            });
            CHASM_UNROLL
            for (int x = 0; x < Run; ++x) {
                const float cell =
                    Symmetric && own[x].difference == 0 ? 2 * matches[x].joint : matches[x].joint;
                counts.cells.sum += static_cast<int>(cell);
                counts.cells.largest = greater(counts.cells.largest, static_cast<int>(cell));
                sum.add(matches[x].sum);
                difference.add(matches[x].difference);
                joint.add(cell);
            }
        }
        sum.end_row();
        difference.end_row();
        joint.end_row();
    });
    counts.joint = joint.product.log_sum();
    counts.sum_product = sum.product;
    counts.difference_product = difference.product;
    counts.joint_product = joint.product;
}

/// A symmetric matrix, which is the usual one, has code for each width of the pair box.
template <bool Symmetric, int Width = max_product_window>
__device__ __forceinline__ void count_pairs(const KeyWindow& window, PairCounts& counts) {
    if constexpr (!Symmetric) {
        count_in_runs<false, 3>(window, counts);
    } else if (window.size.x == Width) {
        count_in_runs<true, Width>(window, counts);
    } else if constexpr (Width > 1) {
        count_pairs<true, Width - 1>(window, counts);
    }
}

/// Sum plus and minus difference are twice the levels of a pair's ends. A symmetric matrix has one
/// product, over the lower ends and then the upper ones.
__device__ __forceinline__ void count_ends(const Job& job, const KeyWindow& window,
                                           PairCounts& counts) {
    const bool symmetric = job.recipe.symmetric;
    RowProducts ends;
    for (int end = 0; end < 2; ++end) {
        const float side = end == 0 ? -1.0F : 1.0F;
        window.for_each_line([&](const PairKey* line) {
            for (int x = 0; x < window.size.x; ++x) {
                const float own = line[x].sum + side * line[x].difference;
                float count = 0;
                window.for_each_key([&](PairKey other) {
                    count += own == other.sum + side * other.difference ? 1.0F : 0.0F;
                    count += symmetric && own == other.sum - side * other.difference ? 1.0F : 0.0F;
                });
                ends.add(count);
            }
            ends.end_row();
        });
        if (end == 0 && !symmetric) {
            counts.second = ends.product.log_sum();
            ends = {};
        }
    }
    counts.first = ends.product.log_sum();
}

/// Adds the features of formulas/direct_moments.hpp, and returns the number of pairs.
__device__ __forceinline__ std::int32_t add_direct_moments(const Job& job, const KeyWindow& window,
                                                           VoxelTotals& totals) {
    const Recipe& recipe = job.recipe;
    FirstSums first;
    window.for_each_key([&](PairKey key) {
        if (!std::isnan(key.sum)) {
            first = {first.pairs + 1, first.s + key.sum, first.d + key.difference};
        }
    });
    const float s_centre = first.s_centre();
    const float d_centre = first.d_centre();
    CentredSums centred;
    float weights[weighted_feature_count] = {};
    window.for_each_line([&](const PairKey* line) {
        CentredSums row;
        float row_weights[weighted_feature_count] = {};
        for (int x = 0; x < window.size.x; ++x) {
            const PairKey key = line[x];
            if (std::isnan(key.sum)) {
                continue;
            }
            row += CentredSums::of_pair(key.sum - s_centre, key.difference - d_centre);
            CHASM_UNROLL
            for (int index = 0; index < weighted_feature_count; ++index) {
                if (recipe.needs.weight(index)) {
                    row_weights[index] += job.direct_weights[index * recipe.weight_table_size +
                                                             static_cast<int>(key.difference)];
                }
            }
        }
        centred += row;
        CHASM_UNROLL
        for (int index = 0; index < weighted_feature_count; ++index) {
            weights[index] += row_weights[index];
        }
    });
    const auto add = totals.next_direction(first.pairs > 0);
    add_direct_features(first, centred, recipe, add);
    CHASM_UNROLL
    for (int index = 0; index < weighted_feature_count; ++index) {
        add(weighted_feature(index), weights[index] / greater(first.pairs, 1.0F));
    }
    return static_cast<std::int32_t>(first.pairs);
}

CHASM_SHARED Index3 halo_tile(const Recipe& recipe) {
    return recipe.window + Index3{tile_width - 1, tile_height - 1, 0};
}

__device__ __forceinline__ void load_levels(const Job& job, Index3 start, std::int32_t* levels) {
    const Index3 tile = halo_tile(job.recipe);
    const Index3 size = job.levels_size();
    for (int cell = gpu::thread_index(); cell < tile.x * tile.y * tile.z; cell += block_threads) {
        const int line = cell / tile.x;
        const Index3 at = start + Index3{cell % tile.x, line % tile.y, line / tile.y};
        levels[cell] = is_inside(at, size) ? job.levels[linear_index(at, size)] : no_level;
    }
}

template <bool DirectMoments>
__global__ void __launch_bounds__(block_threads, 2) comparing_kernel(const Job job) {
    const Index3 tile = halo_tile(job.recipe);
    const int cells = tile.x * tile.y * tile.z;
    const Index3 start = tile_start(job.size, {tile_width, tile_height, 1});
    const Index3 own{gpu::thread_index() % tile_width, gpu::thread_index() / tile_width, 0};
    const std::int32_t row =
        is_inside(start + own, job.size) ? job.rows[linear_index(start + own, job.size)] : no_row;
    if (__syncthreads_or(row != no_row) == 0) {
        return;
    }
    auto* keys = gpu::shared_memory<PairKey>();
    auto* levels = reinterpret_cast<std::int32_t*>(keys + cells);
    load_levels(job, start, levels);

    VoxelTotals totals;
    for (int direction = 0; direction < job.direction_count; ++direction) {
        const PairBox box = job.directions[direction];
        const auto offset = static_cast<int>(linear_index(box.offset, tile));
        __syncthreads();
        // A pair that leaves the tile or wraps round its edge is in no window.
        for (int cell = gpu::thread_index(); cell < cells; cell += block_threads) {
            const std::int32_t i = levels[cell];
            const std::int32_t j = levels[lesser(greater(cell + offset, 0), cells - 1)];
            keys[cell] =
                lesser(i, j) == no_level
                    ? no_pair()
                    : PairKey{static_cast<float>(i + j),
                              static_cast<float>(job.recipe.symmetric ? magnitude(i - j) : i - j)};
        }
        __syncthreads();
        if (row == no_row) {
            continue;
        }
        const KeyWindow window{keys + linear_index(own + box.start, tile), box.size, tile.x,
                               tile.x * tile.y};
        std::int32_t pairs = 0;
        if constexpr (DirectMoments) {
            pairs = add_direct_moments(job, window, totals);
        } else {
            PairSums sums;
            window.for_each_line([&](const PairKey* line) {
                const std::int32_t* first = levels + (line - keys);
                for (int x = 0; x < box.size.x; ++x) {
                    sums.add(job, first[x], first[x + offset]);
                }
            });
            totals.add_sums(job.recipe, sums);
            pairs = static_cast<std::int32_t>(sums.pairs);
        }
        const Needs& needs = job.recipe.needs;
        if (needs.sum || needs.difference || needs.joint) {
            PairCounts counts;
            count_pairs<DirectMoments>(window, counts);
            if (needs.information) {
                count_ends(job, window, counts);
            }
            totals.add_counts(job, pairs, counts);
        }
    }
    totals.store(job, row);
}

}  // namespace

void launch_comparing(const Job& job, const gpu::Stream& stream) {
    const std::size_t tile_bytes =
        voxel_count(halo_tile(job.recipe)) * (sizeof(PairKey) + sizeof(std::int32_t));
    gpu::launch(job.recipe.direct_moments ? comparing_kernel<true> : comparing_kernel<false>,
                {voxel_count(tile_counts(job.size, {tile_width, tile_height, 1})), block_threads,
                 std::max(tile_bytes, std::size_t{block_threads} * VoxelTotals::staging_bytes)},
                stream, job);
}

}  // namespace chasm::haralick::cuda
