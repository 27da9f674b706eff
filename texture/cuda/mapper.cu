// A thread for each voxel, with the CPU's formulas. A warp's windows interleave their working
// arrays, so that its threads read one place together.

#include <list>
#include <utility>

#include "texture/cuda/window.cuh"
#include "texture/formulas/values.hpp"
#include "texture/plan.hpp"
#include "windowing/cuda/chunks.cuh"
#include "windowing/gather.hpp"

namespace chasm::texture {
namespace cuda {
namespace {

using windowing::cuda::Chunk;

constexpr int block_threads = 64;

struct Job {
    Recipe recipe;
    ThreadPlan plan;
    Chunk chunk;
    /// Laid out as the chunk's levels.
    const double* values;
    /// From a window's corner to each of its places there.
    const int* offsets;
    std::byte* scratch;
    int scratch_bytes;
    int first_row;

    __device__ int row() const { return first_row + static_cast<int>(gpu::global_thread_index()); }
    __device__ float* output() const {
        return chunk.output + std::int64_t{row()} * recipe.column_count;
    }
    __device__ std::byte* scratch_of_warp() const {
        return scratch + (gpu::global_thread_index() - gpu::lane_index()) * scratch_bytes;
    }
};

__global__ void __launch_bounds__(block_threads) value_windows_kernel(const Job job) {
    if (job.row() >= job.chunk.row_count) {
        return;
    }
    double* values = reinterpret_cast<double*>(job.scratch_of_warp()) + gpu::lane_index();
    const int corner = job.chunk.corners[job.row()];
    for (int place = 0; place < job.recipe.places; ++place) {
        const int at = corner + job.offsets[place];
        values[place * gpu::warp_size] = job.chunk.levels[at] >= 0 ? job.values[at] : no_value;
    }
    const RowWriter put(job.recipe, Group::values, job.output());
    ValueWindows<1, gpu::warp_size>(job.recipe, values)
        .describe([&](int /*lane*/, int statistic, double value) { put(statistic, value); });
}

__global__ void __launch_bounds__(block_threads) level_windows_kernel(const Job job) {
    if (job.row() >= job.chunk.row_count) {
        return;
    }
    const std::int32_t* levels = job.chunk.levels + job.chunk.corners[job.row()];
    ThreadWindow(job.recipe, job.plan, job.scratch_of_warp())
        .describe([&](int place) { return levels[job.offsets[place]]; }, job.output());
}

class DevicePlan {
public:
    DevicePlan(const MapSource& source, const Plan& plan, const gpu::Stream& stream)
        : source_(source), window_(plan.window) {
        const auto upload = [&]<class T>(const std::vector<T>& table) {
            return reinterpret_cast<const T*>(
                tables_.emplace_back(std::as_bytes(std::span(table)), stream).data());
        };
        recipe_ = plan.recipe(upload);
        std::vector<int> strides;
        std::vector<Neighbors::Range> of_kinds;
        for (const std::vector<Index3>& neighbors : plan.neighbors_of_kinds) {
            const auto begin = static_cast<int>(strides.size());
            for (const Index3 offset : neighbors) {
                strides.push_back(static_cast<int>(linear_index(offset, recipe_.window)));
            }
            of_kinds.push_back({begin, static_cast<int>(strides.size())});
        }
        std::vector<Neighbors::Range> ranges(plan.kind_at.size());
        std::ranges::transform(plan.kind_at, ranges.begin(),
                               [&](int kind) { return of_kinds[kind]; });
        plan_.neighbors = {upload(ranges), upload(strides)};
        plan_.lines =
            upload(lines_of(recipe_.wants(Group::runs) ? plan.steps : std::vector<Index3>{}));
        plan_.lengths = std::max({recipe_.window.x, recipe_.window.y, recipe_.window.z}) + 1;
        ranks_ = static_cast<int>(std::min<std::int64_t>(
            recipe_.places, std::int64_t{source.levels.highest} - recipe_.origin + 2));
        level_bytes_ = recipe_.scratch.bytes;
        for (int* array : {&plan_.levels, &plan_.differences, &plan_.dependences}) {
            *array = std::exchange(level_bytes_, level_bytes_ + round_up(4 * recipe_.places, 8));
        }
        plan_.runs = level_bytes_;
        level_bytes_ +=
            recipe_.wants(Group::runs) ? round_up(4 * (ranks_ + 1) * plan_.lengths, 8) : 0;
    }

    const Recipe& recipe() const { return recipe_; }

    void launch(const Chunk& chunk, const gpu::Stream& stream) const {
        const Box block = to_window_axes(grown(chunk.box, window_.reach()), window_.shape);
        std::vector<int> offsets;
        for_each_voxel({{}, recipe_.window}, [&](Index3 at) {
            offsets.push_back(static_cast<int>(linear_index(at, block.size)));
        });
        const gpu::Buffer<int> on_card(offsets, stream);
        Job job{recipe_, plan_, chunk, nullptr, on_card.data(), nullptr, 0, 0};
        const std::int64_t places = recipe_.places;
        if (recipe_.wants(Group::values)) {
            std::vector<double> values(voxel_count(block.size));
            gather_values(source_, window_, block, block.size.x, values.data());
            const gpu::Buffer<double> uploaded(values, stream);
            job.values = uploaded.data();
            job.scratch_bytes = recipe_.places * sizeof(double);
            launch_rows(value_windows_kernel, job,
                        gpu::double_work * (30 * places + 2 * recipe_.comparator_count), stream);
        }
        if (recipe_.wants_levels()) {
            const std::int64_t levels = ranks_;
            job.values = nullptr;
            job.scratch_bytes = level_bytes_;
            launch_rows(level_windows_kernel, job,
                        (recipe_.step_count + 8) * (60 * places + 50 * gpu::double_work * levels) +
                            10 * gpu::double_work * levels * levels,
                        stream);
        }
    }

private:
    /// As ThreadPlan::lines.
    std::vector<std::uint16_t> lines_of(const std::vector<Index3>& steps) const {
        const Index3 size = recipe_.window;
        std::vector<std::uint16_t> lines;
        for (const Index3 step : steps) {
            for_each_voxel({{}, size}, [&](const Index3 start) {
                for (Index3 at = start; !is_inside(start - step, size) && is_inside(at, size);
                     at = at + step) {
                    lines.push_back(linear_index(at, size) +
                                    (at == start ? ThreadPlan::line_start : 0));
                }
            });
        }
        return lines;
    }

    /// In parts that are short enough for a watchdog, and whose working arrays fit.
    static void launch_rows(void (*kernel)(Job), Job job, std::int64_t thread_work,
                            const gpu::Stream& stream) {
        gpu::Resources& resources = stream.resources();
        const std::int64_t block_bytes = std::int64_t{block_threads} * job.scratch_bytes;
        const std::int64_t blocks = std::max<std::int64_t>(
            std::min({std::int64_t{divide_up(job.chunk.row_count, block_threads)},
                      (std::int64_t{4} << 20) * resources.multiprocessors / block_bytes,
                      gpu::most_work_for_multiprocessor * resources.multiprocessors /
                          (block_threads * thread_work)}),
            1);
        const gpu::Buffer<std::byte> scratch(resources, blocks * block_bytes);
        job.scratch = scratch.data();
        for (; job.first_row < job.chunk.row_count; job.first_row += blocks * block_threads) {
            gpu::launch(kernel, {blocks, block_threads}, stream, job);
        }
        // The arrays go back to the pool.
        stream.wait();
    }

    MapSource source_;
    Window window_;
    std::list<gpu::Buffer<std::byte>> tables_;
    Recipe recipe_{};
    ThreadPlan plan_{};
    /// No window has more levels.
    int ranks_ = 0;
    int level_bytes_ = 0;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<FeatureMapper> make_cuda_mapper(const MapSource& source, const Window& window,
                                                std::span<const int> features,
                                                const Execution& execution) {
    const auto resources = gpu::resources_for(execution);
    const auto plan = std::make_shared<const cuda::DevicePlan>(
        source, Plan(source, window, features), gpu::Stream(*resources));
    return windowing::cuda::make_chunked_mapper(
        source.levels,
        {window, plan->recipe().origin, features.size(),
         [plan](const auto& chunk, const auto& stream) { plan->launch(chunk, stream); }},
        resources, execution.threads);
}

}  // namespace chasm::texture
