// Large windows: a warp takes a run of up to 32 voxels along x, one a lane. Each window differs
// from the one before it by two faces, so the work for a voxel grows with a face, not with the
// window.

#include <algorithm>

#include "haralick/cuda/strip_histogram.cuh"

namespace chasm::haralick::cuda {
namespace {

/// The sums of each lane's window: those of the first window, which all lanes share out, plus the
/// changes from each window to the next.
__device__ __forceinline__ PairSums window_sums(const Job& job, const Strip& strip,
                                                const PairBox& box) {
    const int lane = gpu::thread_index();
    const std::int32_t* first_ends = strip.corner + linear_index(box.start, strip.levels_size);
    const std::int64_t offset = linear_index(box.offset, strip.levels_size);
    const auto add_face = [&](int x, PairSums& sums) {
        for (int z = 0; z < box.size.z; ++z) {
            for (int y = 0; y < box.size.y; ++y) {
                const std::int32_t* first = first_ends + linear_index({x, y, z}, strip.levels_size);
                sums.add(job, first[0], first[offset]);
            }
        }
    };
    PairSums changes;
    if (lane > 0 && lane < strip.windows) {
        add_face(lane - 1, changes);
        changes.combine(job.recipe, changes, [](auto sum, auto /*same*/) { return 0 - sum; });
        add_face(lane - 1 + box.size.x, changes);
    }
    PairSums sums;
    for (int x = lane; x < box.size.x; x += gpu::warp_size) {
        add_face(x, sums);
    }
    sums.combine(job.recipe, changes, [](auto first, auto change) {
        const auto first_window = gpu::warp_sum(first);
        return first_window + gpu::warp_prefix_sum(change);
    });
    return sums;
}

__device__ __forceinline__ PairCounts window_counts(const Job& job, const Strip& strip,
                                                    const PairBox& box) {
    const Needs& needs = job.recipe.needs;
    const bool symmetric = job.recipe.symmetric;
    StripHistogram histogram(job, strip, box);
    PairCounts counts;
    // One loop, so that the histogram's code is compiled once.
    enum Pass : std::uint8_t { sums, differences, cells, firsts, seconds, end };
    for (int pass = sums; pass < end; ++pass) {
        const bool needed =
            (pass == sums && needs.sum) || (pass == differences && needs.difference) ||
            (pass == cells && needs.joint) || (pass == firsts && needs.information) ||
            (pass == seconds && needs.information && !symmetric);
        if (!needed) {
            continue;
        }
        Key key = pass == sums ? Key::sum : Key::difference;
        key = pass == cells ? (symmetric ? Key::unordered : Key::ordered) : key;
        if (pass != seconds) {
            histogram.number(pass == firsts ? Key::first : key);
        }
        unsigned ends = pass == seconds ? StripHistogram::second_end : StripHistogram::first_end;
        ends |= pass == firsts && symmetric ? StripHistogram::second_end : 0;
        const std::int64_t log_sum = histogram.slide(ends, counts.cells);
        counts.sum = pass == sums ? log_sum : counts.sum;
        counts.difference = pass == differences ? log_sum : counts.difference;
        counts.joint = pass == cells ? log_sum : counts.joint;
        counts.first = pass == firsts ? log_sum : counts.first;
        counts.second = pass == seconds ? log_sum : counts.second;
    }
    return counts;
}

// Asking for 12 resident blocks allows 168 registers; left to itself, ptxas spills at 128.
__global__ void __launch_bounds__(gpu::warp_size, 12) sliding_kernel(const Job job, const int run) {
    const int lane = gpu::thread_index();
    const Index3 start = tile_start(job.size, {run, 1, 1});
    Strip strip{job.levels + linear_index(start, job.levels_size()), job.levels_size(),
                job.recipe.window, lesser(run, job.size.x - start.x)};
    const std::int32_t row =
        lane < strip.windows ? job.rows[linear_index(start, job.size) + lane] : no_row;
    if (__syncthreads_or(row != no_row) == 0) {
        return;
    }
    strip.measure();
    VoxelTotals totals;
    for (int direction = 0; direction < job.direction_count; ++direction) {
        const PairBox box = job.directions[direction];
        const PairSums sums = window_sums(job, strip, box);
        totals.add_sums(job.recipe, sums);
        totals.add_counts(job, static_cast<std::int32_t>(sums.pairs),
                          window_counts(job, strip, box));
    }
    totals.store(job, row);
}

}  // namespace

void launch_sliding(const Job& job, const gpu::Stream& stream) {
    const Index3 window = job.recipe.window;
    const auto bytes_for = [&](int run) {
        return StripHistogram::shared_bytes(window.y * window.z * (window.x + run - 1));
    };
    int run = gpu::warp_size;
    while (bytes_for(run) > gpu::max_shared_bytes) {
        --run;
    }
    const int bytes = std::max(bytes_for(run), gpu::warp_size * VoxelTotals::staging_bytes);
    gpu::launch(sliding_kernel,
                {voxel_count(tile_counts(job.size, {run, 1, 1})), gpu::warp_size,
                 static_cast<std::size_t>(bytes)},
                stream, job, run);
}

}  // namespace chasm::haralick::cuda
