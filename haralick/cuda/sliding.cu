// Large windows: a warp takes a line of up to 32 voxels along x, one a lane. Each window differs
// from the one before it by two faces, so the work for a voxel grows with a face, not with the
// window.

#include <algorithm>

#include "haralick/cuda/sliding_counts.cuh"

namespace chasm::haralick::cuda {
namespace {

constexpr int most_lines = 4;

/// The whole block calls it.
template <bool Symmetric>
__device__ __forceinline__ void add_counts(const Job& job, const Tile& tile, const Line& line,
                                           const PairBox& box, const SharedLayout& layout,
                                           std::int32_t pairs, VoxelTotals& totals) {
    const auto slide = [&](const auto& numbers, unsigned ends) {
        return line.is_empty() ? WindowCounts{}
                               : SlidingCounts(job, numbers, box, line, layout, ends).slide();
    };
    const Needs& needs = job.recipe.needs;
    const auto add = totals.same_direction();
    const std::int64_t most = pairs * job.logs[pairs];
    const std::int32_t missing = box.size.x * box.size.y * box.size.z - pairs;
    const auto entropy_from = [&](const auto& numbers) {
        return entropy_of(
            total_entropy(most, slide(numbers, 1).log_sum - missing * job.logs[missing]), pairs);
    };
    if (needs.sum) {
        add(Feature::sum_entropy, entropy_from(TileNumbers<Key::sum>(job, tile, box, layout)));
    }
    if (needs.difference) {
        add(Feature::difference_entropy,
            entropy_from(TileNumbers<Key::difference>(job, tile, box, layout)));
    }
    if (!needs.joint) {
        return;
    }
    constexpr std::int32_t entries = Symmetric ? 2 : 1;
    constexpr Key cell = Symmetric ? Key::unordered : Key::ordered;
    const WindowCounts joint = slide(TileNumbers<cell>(job, tile, box, layout), 1);
    add_joint_features(
        entropy_of(total_entropy(most_for_matrix(most, pairs, entries), joint.log_sum), pairs),
        joint.cells, pairs, entries, add);
    if (needs.information) {
        const TileNumbers<Key::first> levels(job, tile, box, layout);
        const std::int64_t first = slide(levels, Symmetric ? 3 : 1).log_sum;
        totals.add_information(job, pairs, joint.log_sum, first,
                               Symmetric ? 0 : slide(levels, 2).log_sum);
    }
}

template <bool Symmetric, bool Narrow>
__global__ void __launch_bounds__(most_lines* gpu::warp_size, 3)
    sliding_kernel(const Job job, const Index3 windows, const SharedLayout layout,
                   std::int64_t first_block) {
    const int lane = gpu::lane_index();
    const int y = gpu::thread_index() / gpu::warp_size;
    Index3 start = tile_start(job.size, windows, first_block);

    // The tile shrinks to the columns that have a voxel of the region.
    const bool wanted = lane < windows.x && job.row_at(start + Index3{lane, y, 0}) != no_row;
    const int last = gpu::block_max(wanted ? lane : -1);
    if (last < 0) {
        return;
    }
    const int first = -gpu::block_max(wanted ? -lane : -last);
    start.x += first;
    Tile tile{job.levels + linear_index(start, job.levels_size()),
              job.levels_size(),
              {last - first + 1, lesser(windows.y, job.size.y - start.y), 1}};
    tile.measure(job.recipe.window);
    const std::int32_t row =
        lane < tile.windows.x ? job.row_at(start + Index3{lane, y, 0}) : no_row;
    const int line_first = -gpu::warp_max(row != no_row ? -lane : -gpu::warp_size);
    const Line line{y, line_first, gpu::warp_max(row != no_row ? lane : -1)};

    VoxelTotals totals;
    for (int direction = 0; direction < job.direction_count; ++direction) {
        const PairBox box = job.directions[direction];
        const PairSums sums =
            line.is_empty()
                ? PairSums{}
                : window_sums(job, line, box.size.x, [&](int x, bool is_wanted) {
                      return column_sums<Symmetric, Narrow>(job, tile, line, box, x, is_wanted);
                  });
        // Other lanes' sums are of parts of windows, which serve no voxel but are valid.
        totals.add_sums(job.recipe, sums);
        add_counts<Symmetric>(job, tile, line, box, layout, static_cast<std::int32_t>(sums.pairs),
                              totals);
    }
    totals.store(job, row);
}

}  // namespace

void launch_sliding(const Job& job, const gpu::Stream& stream) {
    const Index3 window = job.recipe.window;
    Index3 windows{gpu::warp_size, std::min(stream.resources().tuning.sliding_lines, most_lines),
                   1};
    const auto layout = [&] { return SharedLayout(window + windows - Index3{1, 1, 1}, windows.y); };
    while (layout().bytes > gpu::max_shared_bytes) {
        --(windows.y > 1 ? windows.y : windows.x);
    }
    const int threads = windows.y * gpu::warp_size;
    const int bytes = std::max(layout().bytes, threads * VoxelTotals::staging_bytes);
    const auto wide =
        job.recipe.symmetric ? sliding_kernel<true, false> : sliding_kernel<false, false>;
    gpu::launch_in_parts(
        is_narrow(job.recipe) ? sliding_kernel<true, true> : wide,
        {voxel_count(tile_counts(job.size, windows)), threads, static_cast<std::size_t>(bytes)},
        std::int64_t{600} * job.direction_count * layout().slots, stream, job, windows, layout());
}

}  // namespace chasm::haralick::cuda
