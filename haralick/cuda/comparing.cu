// The smallest windows: a lane takes a region voxel, holds one direction's pairs in registers, and
// compares each with every other once.

#include <algorithm>

#include "haralick/cuda/small_windows.cuh"

namespace chasm::haralick::cuda {
namespace {

constexpr int most_pairs = 20;
constexpr int narrowest = 2;
constexpr int widest = 5;

template <int Width>
class RegisterWindow {
public:
    __device__ __forceinline__ RegisterWindow(const Job& job, const std::int32_t* corner,
                                              const PairBox& box)
        : rows_(box.size.y * box.size.z) {
        const Index3 size = job.levels_size();
        const std::int32_t* firsts = corner + offset_in(size, box.start);
        const int partner = offset_in(size, box.offset);
        const int to_next_slice = offset_in(size, {0, 1 - box.size.y, 1});
        int y = 0;
        for_each_row([&](int first) {
            CHASM_UNROLL
            for (int x = 0; x < Width; ++x) {
                keys_[first + x] = PairKey::of(firsts[x], (firsts + partner)[x], true);
            }
            y = y + 1 == box.size.y ? 0 : y + 1;
            firsts += y == 0 ? to_next_slice : size.x;
        });
    }

    /// Returns the number of pairs.
    __device__ __forceinline__ std::int32_t add_moments(const Job& job, VoxelTotals& totals) const {
        FirstSums sums;
        for_each_row([&](int first) {
            CHASM_UNROLL
            for (int x = 0; x < Width; ++x) {
                keys_[first + x].add_to(sums);
            }
        });
        const float s_centre = sums.s_centre();
        const float d_centre = sums.d_centre();
        const auto add = totals.next_direction(sums.pairs > 0);
        add_direct_features(
            sums, sum_by_rows([&](PairKey key) { return key.centred(s_centre, d_centre); }),
            job.recipe, add);
        add_direct_weights(
            job, sums.pairs,
            [&](int couple) {
                return sum_by_rows([&](PairKey key) { return key.weights(job, couple); });
            },
            add);
        return to_whole(sums.pairs);
    }

    /// Returns the product of the cells' counts.
    template <class Add>
    __device__ __forceinline__ CountProduct add_counts(std::int32_t pairs, const Add& add) const {
        // From the lowest, the bytes of such a float count equal sums, differences and cells.
        float matches[most_rows * Width] = {};
        for_each_row([&](int first) {
            CHASM_UNROLL
            for (int own = first; own < first + Width; ++own) {
                matches[own] = 0x1p23F + 0x010101;
                CHASM_UNROLL
                for (int other = 0; other < own; ++other) {
                    const float sums = keys_[own].sum == keys_[other].sum ? 1.0F : 0.0F;
                    const float differences =
                        keys_[own].difference == keys_[other].difference ? 1.0F : 0.0F;
                    const float match = std::fma(std::fma(sums, 65536.F, 256.F), differences, sums);
                    matches[own] += match;
                    matches[other] += match;
                }
            }
        });
        CountProduct sum;
        CountProduct difference;
        CountProduct joint;
        CellCounts cells;
        for_each_row([&](int first) {
            const auto byte = [&](int x, int which) { return byte_of(matches[first + x], which); };
            sum.multiply(row_product<Width>([&](int x) { return byte(x, 0); }));
            difference.multiply(row_product<Width>([&](int x) { return byte(x, 1); }));
            joint.multiply(row_product<Width>([&](int x) {
                const int count = keys_[first + x].difference == 0 ? 2 * byte(x, 2) : byte(x, 2);
                cells = {cells.sum + count, greater(cells.largest, count)};
                return count;
            }));
        });
        const float log_pairs = log2_of_count(pairs);
        add(Feature::sum_entropy, sum.entropy(log_pairs, pairs));
        add(Feature::difference_entropy, difference.entropy(log_pairs, pairs));
        add_joint_counts(joint, cells, {Width, rows_, 1}, pairs, log_pairs, 2, add);
        return joint;
    }

    /// Of how many ends have the level of each pair's lower end, and then of each upper one.
    __device__ __forceinline__ CountProduct multiply_ends() const {
        float lower[most_rows * Width];
        float upper[most_rows * Width];
        // From the lowest, the bytes of such a float count for the lower and the upper end.
        float matches[most_rows * Width] = {};
        const auto equal = [](float a, float b) { return a == b ? 1.0F : 0.0F; };
        for_each_row([&](int first) {
            CHASM_UNROLL
            for (int own = first; own < first + Width; ++own) {
                lower[own] = keys_[own].sum - keys_[own].difference;
                upper[own] = keys_[own].sum + keys_[own].difference;
                matches[own] = 0x1p23F + (keys_[own].difference == 0 ? 0x0202 : 0x0101);
                CHASM_UNROLL
                for (int other = 0; other < own; ++other) {
                    const float alike = std::fma(equal(upper[own], upper[other]), 256.F,
                                                 equal(lower[own], lower[other]));
                    const float below = equal(lower[own], upper[other]);
                    const float above = equal(upper[own], lower[other]);
                    matches[own] += std::fma(above, 256.F, alike + below);
                    matches[other] += std::fma(below, 256.F, alike + above);
                }
            }
        });
        CountProduct ends;
        CHASM_NO_UNROLL
        for (int end = 0; end < 2; ++end) {
            for_each_row([&](int first) {
                ends.multiply(
                    row_product<Width>([&](int x) { return byte_of(matches[first + x], end); }));
            });
        }
        return ends;
    }

private:
    static constexpr int most_rows = most_pairs / Width;

    __device__ static int byte_of(float counts, int which) {
        return static_cast<int>(
            __byte_perm(portable::bit_cast<unsigned>(counts), 0, 0x4440 + which));
    }

    /// Calls `visit(first pair)` with constants, which keep the arrays in registers.
    template <int Row = 0, class Visit>
    __device__ __forceinline__ void for_each_row(Visit visit) const {
        visit(Row * Width);
        if constexpr (Row + 1 < most_rows) {
            if (Row + 1 < rows_) {
                for_each_row<Row + 1>(visit);
            }
        }
    }

    template <class Term>
    __device__ __forceinline__ auto sum_by_rows(Term term) const -> decltype(term(PairKey{})) {
        decltype(term(PairKey{})) total{};
        for_each_row([&](int first) {
            auto row = term(keys_[first]);
            CHASM_UNROLL
            for (int x = 1; x < Width; ++x) {
                row += term(keys_[first + x]);
            }
            total += row;
        });
        return total;
    }

    int rows_;
    PairKey keys_[most_rows * Width] = {};
};

template <bool Information>
__global__ void __launch_bounds__(gpu::warp_size, Information ? 8 : 12)
    comparing_kernel(const Job job, std::int64_t first_block) {
    const auto own = static_cast<std::int32_t>(gpu::global_thread_index(first_block));
    const std::int32_t row = own < job.row_count ? own : no_row;
    const Needs& needs = job.recipe.needs;
    VoxelTotals totals;
    for (int direction = 0; direction < job.direction_count && row != no_row; ++direction) {
        const PairBox box = job.directions[direction];
        with_constant<narrowest, widest>(box.size.x, [&](auto width) {
            const RegisterWindow<width> window(job, job.levels + job.corners[row], box);
            const std::int32_t pairs = window.add_moments(job, totals);
            if (needs.sum || needs.difference || needs.joint) {
                const CountProduct joint = window.add_counts(pairs, totals.same_direction());
                if constexpr (Information) {
                    totals.add_information(job, pairs, joint.log_sum(),
                                           window.multiply_ends().log_sum(), 0);
                }
            }
        });
    }
    totals.store(job, row);
}

}  // namespace

bool suits_comparing(const Recipe& recipe, std::span<const PairBox> directions) {
    return recipe.direct_moments && std::ranges::all_of(directions, [](const PairBox& box) {
               return box.size.x >= narrowest && box.size.x <= widest &&
                      voxel_count(box.size) <= most_pairs;
           });
}

void launch_comparing(const Job& job, const gpu::Stream& stream) {
    launch_warps(job.recipe.needs.information ? comparing_kernel<true> : comparing_kernel<false>,
                 divide_up(job.row_count, gpu::warp_size), job, 0, stream);
}

}  // namespace chasm::haralick::cuda
