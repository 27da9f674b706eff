#pragma once

// What the two kernels for recipes with `count_products` share. Each lane has a voxel, and visits
// its window's pairs in the order that the rounding needs.

#include "haralick/cuda/window.cuh"
#include "haralick/formulas/direct_moments.hpp"

namespace chasm::haralick::cuda {

// For whole numbers below 2^22. An addition runs at up to eight times the rate of a conversion.
__device__ __forceinline__ std::int32_t to_whole(float value) {
    return portable::bit_cast<std::int32_t>(value + 0x1.8p23F) - 0x4b400000;
}
__device__ __forceinline__ float to_real(std::int32_t value) {
    return portable::bit_cast<float>(value + 0x4b400000) - 0x1.8p23F;
}

/// i + j and i - j (|i - j| in a symmetric matrix), which floats hold exactly. What is no pair is
/// NaN, which equals nothing.
struct alignas(8) PairKey {
    float sum;
    float difference;

    __device__ static PairKey of(std::int32_t i, std::int32_t j, bool symmetric) {
        const float second = lesser(i, j) == no_level ? no_features() : static_cast<float>(j);
        const auto first = static_cast<float>(i);
        return {first + second, symmetric ? std::fabs(first - second) : first - second};
    }
    __device__ bool is_pair() const { return !std::isnan(sum); }
    __device__ bool operator==(const PairKey& other) const {
        return sum == other.sum && difference == other.difference;
    }

    // Adding 0 changes no bit, so what is no pair needs no branch.
    __device__ __forceinline__ void add_to(FirstSums& sums) const {
        sums = is_pair() ? FirstSums{sums.pairs + 1, sums.s + sum, sums.d + difference} : sums;
    }
    __device__ __forceinline__ CentredSums centred(float s_centre, float d_centre) const {
        return CentredSums::of_pair(is_pair() ? sum - s_centre : 0,
                                    is_pair() ? difference - d_centre : 0);
    }
    __device__ __forceinline__ TwoWeights<float> weights(const Job& job, int couple) const {
        const auto none = static_cast<unsigned>(job.recipe.weight_table_size);
        return job.direct_weights[lesser(static_cast<unsigned>(to_whole(difference)), none)]
            .couples[couple];
    }
};

/// Adds the weighted features. `total_of(couple)` sums two weights over the window.
template <class TotalOf, class Add>
__device__ __forceinline__ void add_direct_weights(const Job& job, float pairs, TotalOf total_of,
                                                   const Add& add) {
    CHASM_NO_UNROLL
    for (int couple = 0; job.recipe.needs.weighted >> 2 * couple != 0; ++couple) {
        if (!needs_couple(job.recipe, couple)) {
            continue;
        }
        const TwoWeights<float> total = total_of(couple);
        const float means[] = {total.first / greater(pairs, 1.0F),
                               total.second / greater(pairs, 1.0F)};
        CHASM_UNROLL
        for (int index = 0; index < weighted_feature_count; ++index) {
            add(weighted_feature(index), index / 2 == couple ? means[index % 2] : 0);
        }
    }
}

/// The product of a row's counts, from the left. A product of three is exact in a float, so four
/// are rounded once either way.
template <int Width, class CountAt>
__device__ __forceinline__ float row_product(CountAt count_at) {
    constexpr int first_few = lesser(Width, 4);
    unsigned whole = 1;
    CHASM_UNROLL
    for (int x = 0; x < first_few; ++x) {
        whole *= count_at(x);
    }
    float row = Width <= 2 ? to_real(static_cast<int>(whole)) : static_cast<float>(whole);
    CHASM_UNROLL
    for (int x = first_few; x < Width; ++x) {
        row *= to_real(count_at(x));
    }
    return row;
}

/// Takes counts in which each place of the box that holds no pair has 1.
template <class Add>
__device__ __forceinline__ void add_joint_counts(const CountProduct& product, CellCounts cells,
                                                 Index3 box, std::int32_t pairs, float log_pairs,
                                                 std::int32_t entries, const Add& add) {
    cells = {cells.sum + pairs - box.x * box.y * box.z, pairs > 0 ? cells.largest : 0};
    add_joint_features(product.entropy(log_pairs + static_cast<float>(entries - 1), pairs), cells,
                       pairs, entries, add);
}

template <class Kernel>
void launch_warps(Kernel kernel, std::int64_t warps, const Job& job, int shared_bytes,
                  const gpu::Stream& stream) {
    const int bytes = greater(shared_bytes, gpu::warp_size * VoxelTotals::staging_bytes);
    gpu::launch_in_parts(
        kernel, {warps, gpu::warp_size, static_cast<std::size_t>(bytes)},
        200 * gpu::warp_size * voxel_count(job.recipe.window) * job.direction_count, stream, job);
}

}  // namespace chasm::haralick::cuda
