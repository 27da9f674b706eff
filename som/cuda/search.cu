// The full search for winners. Each thread holds the sums of four samples by eight units in
// registers, while the weights stream through shared memory: 64 operations for three loads.

#include "gpu/kernel.cuh"
#include "som/cuda/best.cuh"

namespace chasm::som::cuda {
namespace {

constexpr int thread_samples = 4;
constexpr int block_threads = sample_lanes / thread_samples;

/// One feature of several samples or units.
template <int Count>
using Lanes = gpu::Packed<float, Count>;
using UnitLanes = Lanes<unit_lanes>;

/// One thread's search. It takes the weights as one stream of entries: each feature of each group
/// of units in turn, so a tile may end anywhere and any number of features works.
template <Distance Kind, bool KeepsSecond>
struct ThreadSearch {
    const Lanes<thread_samples>* samples;
    int features;
    int units;
    int feature = 0;
    int first_unit = 0;
    RankDistance<Kind> sums[unit_lanes][thread_samples] = {};
    Best<KeepsSecond> best[thread_samples] = {};

    __device__ __forceinline__ void take(const UnitLanes* entries, int count) {
        while (count > 0) {
            const int run = lesser(count, features - feature);
            const Lanes<thread_samples>* values = samples + feature * block_threads;
            for (int step = 0; step < run; ++step) {
                add(values[step * block_threads], entries[step]);
            }
            entries += run;
            count -= run;
            feature += run;
            if (feature == features) {
                finish_units();
            }
        }
    }

    __device__ __forceinline__ void add(Lanes<thread_samples> x, UnitLanes w) {
        CHASM_UNROLL
        for (int u = 0; u < unit_lanes; ++u) {
            CHASM_UNROLL
            for (int s = 0; s < thread_samples; ++s) {
                sums[u][s].add(x.values[s], w.values[u]);
            }
        }
    }

    __device__ __forceinline__ void finish_units() {
        CHASM_UNROLL
        for (int u = 0; u < unit_lanes; ++u) {
            CHASM_UNROLL
            for (int s = 0; s < thread_samples; ++s) {
                if (first_unit + u < units) {
                    best[s].offer(sums[u][s].result(), first_unit + u);
                }
                sums[u][s] = {};
            }
        }
        feature = 0;
        first_unit += unit_lanes;
    }
};

constexpr int tile_entries = 256;

template <Distance Kind, bool KeepsSecond>
__global__ void __launch_bounds__(block_threads)
    search_kernel(const State state, const Matches matches, std::int64_t first_block) {
    const std::int64_t first = gpu::global_thread_index(first_block) * thread_samples;
    ThreadSearch<Kind, KeepsSecond> search{
        reinterpret_cast<const Lanes<thread_samples>*>(&state.sample(first, 0)), state.features,
        state.lattice.units()};
    const auto* weights = reinterpret_cast<const UnitLanes*>(state.weights);
    auto* tile = gpu::shared_memory<UnitLanes>();
    const int entries = divide_up(search.units, unit_lanes) * state.features;  // At most 2^27.
    for (int start = 0; start < entries; start += tile_entries) {
        const int count = lesser(entries - start, static_cast<int>(tile_entries));
        __syncthreads();
        for (int entry = gpu::thread_index(); entry < count; entry += block_threads) {
            tile[entry] = weights[start + entry];
        }
        __syncthreads();
        search.take(tile, count);
    }
    CHASM_UNROLL
    for (int s = 0; s < thread_samples; ++s) {
        search.best[s].store(state, matches, first + s);
    }
}

/// A block fills one group, repeating the last row where the rows end.
__global__ void interleave_kernel(const State state, const float* rows, std::int64_t first,
                                  std::int64_t count) {
    const std::int64_t index = gpu::global_thread_index();
    const float* row = rows + lesser(index, count - 1) * state.features;
    for (int feature = 0; feature < state.stored_features; ++feature) {
        state.sample(first + index, feature) = feature < state.features ? row[feature] : 0;
    }
}

}  // namespace

void launch_interleave(const State& state, const float* rows, std::int64_t first,
                       std::int64_t count, const gpu::Stream& stream) {
    gpu::launch(interleave_kernel, {divide_up(count, sample_lanes), sample_lanes}, stream, state,
                rows, first, count);
}

void launch_search(const State& state, const Matches& matches, const gpu::Stream& stream) {
    with_distance(state.distance, [&](auto kind) {
        constexpr Distance distance = decltype(kind)::value;
        gpu::launch_in_parts(
            matches.topographic_errors != nullptr ? search_kernel<distance, true>
                                                  : search_kernel<distance, false>,
            {divide_up(state.sample_count, sample_lanes), block_threads,
             tile_entries * sizeof(UnitLanes)},
            std::int64_t{3} * sample_lanes * state.lattice.units() * (state.features + 1), stream,
            state, matches);
    });
}

}  // namespace chasm::som::cuda
