// Small windows: the warp counts equal pairs once for its whole patch.

#include <algorithm>

#include "haralick/cuda/patch_counts.cuh"

namespace chasm::haralick::cuda {
namespace {

/// Adds the features of formulas/direct_moments.hpp, and returns the number of pairs.
__device__ __forceinline__ std::int32_t add_direct_moments(const Job& job, const Patch& patch,
                                                           VoxelTotals& totals) {
    FirstSums sums;
    patch.for_each_line([&](int first, auto width) {
        CHASM_UNROLL
        for (int x = 0; x < decltype(width)::value; ++x) {
            patch.keys()[first + x].add_to(sums);
        }
    });
    const auto add = totals.next_direction(sums.pairs > 0);
    if (job.recipe.needs.moments || job.recipe.needs.cluster) {
        const float s_centre = sums.s_centre();
        const float d_centre = sums.d_centre();
        const CentredSums centred = patch.sum_by_rows(
            [&](int cell) { return patch.keys()[cell].centred(s_centre, d_centre); });
        add_direct_features(sums, centred, job.recipe, add);
    }
    const auto total_of = [&](int couple) {
        auto* weights = patch.scratch<TwoWeights<float>>();
        __syncwarp();
        patch.for_each_cell(
            [&](int cell) { weights[cell] = patch.keys()[cell].weights(job, couple); });
        __syncwarp();
        return patch.sum_by_rows([&](int cell) { return weights[cell]; });
    };
    add_direct_weights(job, sums.pairs, total_of, add);
    return to_whole(sums.pairs);
}

__device__ __forceinline__ std::int32_t add_exact_moments(const Job& job, const Patch& patch,
                                                          VoxelTotals& totals) {
    PairSums sums;
    patch.for_each_line<1>([&](int first, auto /*width*/) {
        for (int x = 0; x < patch.box().x; ++x) {
            if (const PairKey key = patch.keys()[first + x]; key.is_pair()) {
                sums.add<false>(job, to_whole(key.sum + key.difference) / 2,
                                to_whole(key.sum - key.difference) / 2);
            }
        }
    });
    totals.add_sums(job.recipe, sums);
    return static_cast<std::int32_t>(sums.pairs);
}

template <bool Symmetric>
__device__ __forceinline__ void add_counts(const Job& job, const Patch& patch, std::int32_t pairs,
                                           VoxelTotals& totals) {
    const Needs& needs = job.recipe.needs;
    const auto add = totals.same_direction();
    const float log_pairs = log2_of_count(pairs);
    const auto once = [](PairKey /*key*/) { return 1U; };
    const auto ignore = [](int /*count*/) {};
    if (needs.sum) {
        CountProduct product;
        patch.count([](PairKey key) { return PairKey{key.sum, 0}; }, once);
        patch.multiply(product, ignore);
        add(Feature::sum_entropy, product.entropy(log_pairs, pairs));
    }
    if (needs.difference) {
        CountProduct product;
        patch.count([](PairKey key) { return PairKey{std::fabs(key.difference), 0}; }, once);
        patch.multiply(product, ignore);
        add(Feature::difference_entropy, product.entropy(log_pairs, pairs));
    }
    if (!needs.joint) {
        return;
    }
    CountProduct joint;
    CellCounts cells;
    patch.count([](PairKey key) { return key; },
                [](PairKey key) { return Symmetric && key.difference == 0 ? 2U : 1U; });
    patch.multiply(joint,
                   [&](int count) { cells = {cells.sum + count, greater(cells.largest, count)}; });
    add_joint_counts(joint, cells, patch.box(), pairs, log_pairs, Symmetric ? 2 : 1, add);
    if (!needs.information) {
        return;
    }

    // Sum minus and plus difference are twice the levels of a pair's ends. A symmetric matrix has
    // one product, over the lower ends and then the upper ones.
    CountProduct ends;
    std::int64_t second = 0;
    CHASM_NO_UNROLL
    for (int end = 0; end < 2; ++end) {
        const auto level_at = [](float side) {
            return [side](PairKey key) { return PairKey{key.sum + side * key.difference, 0}; };
        };
        const float side = end == 0 ? -1.0F : 1.0F;
        patch.count(level_at(side), once, Symmetric, level_at(-side));
        patch.multiply(ends, ignore);
        if (end == 0 && !Symmetric) {
            second = ends.log_sum();
            ends = {};
        }
    }
    totals.add_information(job, pairs, joint.log_sum(), ends.log_sum(), second);
}

template <bool Symmetric>
__global__ void __launch_bounds__(gpu::warp_size, 16)
    patches_kernel(const Job job, std::int64_t first_block) {
    const Index3 start = tile_start(job.size, {patch_width, patch_height, 1}, first_block);
    const std::int32_t row = job.row_at(start + place_in_patch());
    if (gpu::warp_max(row) == no_row) {
        return;
    }
    VoxelTotals totals;
    for (int direction = 0; direction < job.direction_count; ++direction) {
        const PairBox box = job.directions[direction];
        const Patch patch(box.size);
        patch.load(job, start, box);
        const std::int32_t pairs = Symmetric ? add_direct_moments(job, patch, totals)
                                             : add_exact_moments(job, patch, totals);
        add_counts<Symmetric>(job, patch, pairs, totals);
    }
    totals.store(job, row);
}

}  // namespace

void launch_patches(const Job& job, std::span<const PairBox> directions,
                    const gpu::Stream& stream) {
    int bytes = 0;
    for (const PairBox& box : directions) {
        bytes = std::max(bytes, Patch(box.size).shared_bytes());
    }
    launch_warps(job.recipe.symmetric ? patches_kernel<true> : patches_kernel<false>,
                 voxel_count(tile_counts(job.size, {patch_width, patch_height, 1})), job, bytes,
                 stream);
}

}  // namespace chasm::haralick::cuda
