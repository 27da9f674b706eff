// Online training is one chain of steps, so one block runs it, with a thread for every few units.
// A unit is read and moved by the same thread throughout.

#include <algorithm>

#include "gpu/kernel.cuh"
#include "som/cuda/kernels.cuh"

namespace chasm::som::cuda {
namespace {

constexpr int max_threads = 512;
constexpr int max_warps = max_threads / gpu::warp_size;

/// Rank and unit as one number, whose order is that of (rank, unit): ranks are not negative.
using Match = std::uint64_t;
constexpr Match no_match = ~Match{0};

struct Shared {
    /// Steps alternate between the two, which saves a barrier.
    Match warp_best[2][max_warps];
    std::int64_t upcoming[max_threads];
};

__device__ __forceinline__ Match least_in_warp(Match match) {
    return gpu::warp_reduce(match, [](Match a, Match b) { return lesser(a, b); });
}

template <Distance Kind>
__device__ __forceinline__ int find_winner(const State& state, const float* sample,
                                           Match* warp_best) {
    const auto threads = static_cast<int>(blockDim.x);
    Match best = no_match;
    for (int unit = gpu::thread_index(); unit < state.lattice.units(); unit += threads) {
        const float* weights = &state.weight(unit, 0);
        RankDistance<Kind> sum;
        for (int feature = 0; feature < state.features; ++feature) {
            sum.add(sample[feature * sample_lanes], weights[feature * unit_lanes]);
        }
        best = lesser(best, Match{portable::bit_cast<std::uint32_t>(sum.result())} << 32 | unit);
    }
    best = least_in_warp(best);
    const int lane = gpu::thread_index() % gpu::warp_size;
    if (lane == 0) {
        warp_best[gpu::thread_index() / gpu::warp_size] = best;
    }
    __syncthreads();
    return static_cast<int>(
        least_in_warp(lane < threads / gpu::warp_size ? warp_best[lane] : no_match));
}

template <Distance Kind>
__global__ void __launch_bounds__(max_threads)
    online_kernel(const State state, const Shuffle order, const NeighborhoodTable table,
                  double learning_rate, std::int64_t begin, std::int64_t end) {
    const auto threads = static_cast<int>(blockDim.x);
    Shared& shared = *gpu::shared_memory<Shared>();
    for (std::int64_t first = begin; first < end; first += threads) {
        __syncthreads();
        shared.upcoming[gpu::thread_index()] = order(lesser(first + gpu::thread_index(), end - 1));
        __syncthreads();
        for (int step = 0; step < threads && first + step < end; ++step) {
            const float* sample = &state.sample(shared.upcoming[step], 0);
            const int winner = find_winner<Kind>(state, sample, shared.warp_best[step % 2]);
            for (int unit = gpu::thread_index(); unit < state.lattice.units(); unit += threads) {
                const float pull =
                    online_pull(table.at(state.lattice.offset(unit, winner)), learning_rate);
                float* weights = &state.weight(unit, 0);
                for (int feature = 0; feature < state.features && pull > 0; ++feature) {
                    float& weight = weights[feature * unit_lanes];
                    weight = std::fma(pull, sample[feature * sample_lanes] - weight, weight);
                }
            }
        }
    }
}

}  // namespace

void launch_online(const State& state, const Shuffle& order, const NeighborhoodTable& table,
                   double learning_rate, const gpu::Stream& stream) {
    const int threads = std::min(round_up(state.lattice.units(), gpu::warp_size), max_threads);
    const std::int64_t step_work =
        std::int64_t{10} * state.lattice.units() * state.features + 100 * threads;
    const std::int64_t steps = divide_up(gpu::most_work_for_multiprocessor, step_work);
    for (std::int64_t begin = 0; begin < state.sample_count; begin += steps) {
        with_distance(state.distance, [&](auto kind) {
            gpu::launch(online_kernel<decltype(kind)::value>, {1, threads, sizeof(Shared)}, stream,
                        state, order, table, learning_rate, begin,
                        std::min(begin + steps, state.sample_count));
        });
    }
}

}  // namespace chasm::som::cuda
