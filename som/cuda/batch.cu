// Sums by winner, and their smoothing over the lattice.

#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"
#include "som/cuda/kernels.cuh"

namespace chasm::som::cuda {
namespace {

constexpr int block_threads = 256;

/// Adds to a 64-bit sum in shared memory by two 32-bit atomics. Those are single instructions
/// there, while a 64-bit one is a retry loop that flat areas, with one winner, would keep spinning.
__device__ __forceinline__ void add_in_halves(unsigned* halves, Sum term) {
    const auto low = static_cast<unsigned>(term);
    const unsigned before = atomicAdd(halves, low);
    atomicAdd(halves + 1, static_cast<unsigned>(term >> 32) + (before + low < before ? 1 : 0));
}

/// A block takes one column of the lines for a range of samples; one more column takes distances.
/// With `InShared` it sums by unit in shared memory first, so each unit gets one global atomic from
/// it. Maps too large for that spread their samples over enough units to add directly.
template <bool InShared>
__global__ void __launch_bounds__(block_threads)
    sums_kernel(const State state, const Matches matches, int range, Sum* sums, Sum* total) {
    const int length = state.features + 1;
    const auto column = static_cast<int>(gpu::block_index() % (length + 1));
    const std::int64_t begin = gpu::block_index() / (length + 1) * range + gpu::thread_index();
    const std::int64_t end = lesser(begin - gpu::thread_index() + range, state.sample_count);
    const double scale = state.scales[lesser(column, state.features)];
    if (column == length) {
        Sum distances = 0;
        for (std::int64_t index = begin; index < end; index += block_threads) {
            distances += to_fixed(distance_from_rank(matches.ranks[index], state.distance), scale);
        }
        distances = gpu::warp_sum(distances);
        if (gpu::thread_index() % gpu::warp_size == 0) {
            atomicAdd(total, distances);
        }
        return;
    }

    auto* halves = gpu::shared_memory<unsigned>();
    const int shared_units = InShared ? state.lattice.units() : 0;
    for (int half = gpu::thread_index(); half < 2 * shared_units; half += block_threads) {
        halves[half] = 0;
    }
    __syncthreads();
    for (std::int64_t index = begin; index < end; index += block_threads) {
        const Sum term =
            column == state.features ? 1 : to_fixed(state.sample(index, column), scale);
        const std::int64_t winner = matches.winners[index];
        if (InShared) {
            add_in_halves(halves + 2 * winner, term);
        } else {
            atomicAdd(sums + winner * length + column, term);
        }
    }
    __syncthreads();
    for (std::int64_t unit = gpu::thread_index(); unit < shared_units; unit += block_threads) {
        if (const Sum sum = (Sum{halves[2 * unit + 1]} << 32) | halves[2 * unit]; sum != 0) {
            atomicAdd(sums + unit * length + column, sum);
        }
    }
}

__global__ void fill_table_kernel(const NeighborhoodTable table) {
    if (gpu::global_thread_index() < table.size()) {
        table.fill(static_cast<int>(gpu::global_thread_index()));
    }
}

__device__ __forceinline__ double real_value(Sum sum) {
    return static_cast<double>(static_cast<std::int64_t>(sum));
}

__device__ __forceinline__ double real_value(double sum) {
    return sum;
}

// Smoothing is in double precision. Its cost follows the map, not the samples.

/// A thread takes this many neighboring columns of a line, which share its walk over the lattice.
constexpr int thread_columns = 4;
/// Few, so that a small map spreads over many multiprocessors.
constexpr int smoothing_threads = 64;

/// A thread's part of one smoothed line.
struct Columns {
    int line;
    int first;
    int count;
    double totals[thread_columns] = {};

    __device__ Columns(std::int64_t thread, int columns)
        : line(static_cast<int>(thread / divide_up(columns, thread_columns))),
          first(static_cast<int>(thread % divide_up(columns, thread_columns)) * thread_columns),
          count(columns - first) {}

    static gpu::LaunchShape launch_shape(std::int64_t lines, int columns) {
        return {divide_up(lines * divide_up(columns, thread_columns), smoothing_threads),
                smoothing_threads};
    }

    /// Calls `visit(column, its total)`.
    template <class Visit>
    __device__ __forceinline__ void for_each(Visit visit) {
        CHASM_UNROLL
        for (int column = 0; column < thread_columns; ++column) {
            if (column < count) {
                visit(first + column, totals[column]);
            }
        }
    }

    template <class Value>
    __device__ __forceinline__ void add(double h, const Value* other_line) {
        for_each([&](int column, double& total) { total += h * real_value(other_line[column]); });
    }
};

__global__ void smooth_rows_kernel(const Smoother smoother, int length, const Sum* sums,
                                   double* smoothed, std::int64_t first_block) {
    Columns own(gpu::global_thread_index(first_block), length);
    if (own.line < smoother.row_smoothed_lines()) {
        smoother.along_row(own.line,
                           [&](double h, std::int64_t line) { own.add(h, sums + line * length); });
        own.for_each([&](int column, double total) {
            smoothed[std::int64_t{own.line} * length + column] = total;
        });
    }
}

template <class Line>
__global__ void update_kernel(const State state, const Smoother smoother, const Line* lines,
                              std::int64_t first_block) {
    Columns own(gpu::global_thread_index(first_block), state.features);
    if (own.line < state.lattice.units()) {
        double hits = 0;
        smoother.to_unit(own.line, [&](double h, std::int64_t index) {
            const Line* line = lines + index * (state.features + 1);
            own.add(h, line);
            hits += h * real_value(line[state.features]);
        });
        own.for_each([&](int feature, double sum) {
            float& weight = state.weight(own.line, feature);
            weight = batch_weight(weight, sum, hits, state.scales[feature]);
        });
    }
}

}  // namespace

void launch_sums(const State& state, const Matches& matches, Sum* sums, Sum* total,
                 const gpu::Stream& stream) {
    const std::size_t bytes = state.lattice.units() * sizeof(Sum);
    const bool in_shared = bytes <= gpu::max_shared_bytes;
    const int range = stream.resources().tuning.summed_samples;
    gpu::launch(in_shared ? sums_kernel<true> : sums_kernel<false>,
                {divide_up(state.sample_count, range) * (state.features + 2), block_threads,
                 in_shared ? bytes : 0},
                stream, state, matches, range, sums, total);
}

void launch_fill_table(const NeighborhoodTable& table, const gpu::Stream& stream) {
    gpu::launch(fill_table_kernel, gpu::thread_for_each(table.size()), stream, table);
}

void launch_update(const State& state, const Smoother& smoother, const Sum* sums, double* smoothed,
                   const gpu::Stream& stream) {
    const int length = state.features + 1;
    const gpu::LaunchShape each_weight =
        Columns::launch_shape(state.lattice.units(), state.features);
    const std::int64_t term_work = gpu::double_work * 3 * (thread_columns + 1) * smoothing_threads;
    const int rows = std::min(state.lattice.rows, 2 * smoother.reach() + 1);
    const int columns = std::min(state.lattice.columns, 2 * smoother.reach() + 1);
    if (smoother.separable()) {
        gpu::launch_in_parts(smooth_rows_kernel,
                             Columns::launch_shape(smoother.row_smoothed_lines(), length),
                             term_work * columns, stream, smoother, length, sums, smoothed);
        gpu::launch_in_parts(update_kernel<double>, each_weight, term_work * rows, stream, state,
                             smoother, smoothed);
    } else {
        gpu::launch_in_parts(update_kernel<Sum>, each_weight, term_work * rows * columns, stream,
                             state, smoother, sums);
    }
}

}  // namespace chasm::som::cuda
