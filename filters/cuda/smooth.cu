// Rows are spread over dense volumes, one for each column and one for the weights, which are then
// blurred along each axis in turn.

#include <map>

#include "filters/smooth_on_card.hpp"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::filters {
namespace cuda {
namespace {

/// So many columns at a time bound the memory, and share the weights' volume.
constexpr std::size_t most_columns = 8;

struct Spreading {
    float* rows;
    std::int64_t count;
    int row_length;
    const std::int64_t* voxels;
    Index3 grid_size;
    Box box;
    const int* columns;
    int column_count;
};

/// With `Back`, the blurred volumes go to the rows.
template <bool Back>
__global__ void spread_kernel(const Spreading job, float* volumes) {
    const std::int64_t index = gpu::global_thread_index();
    if (index >= job.count || std::isnan(job.rows[index * job.row_length + job.columns[0]])) {
        return;
    }
    float* row = job.rows + index * job.row_length;
    const std::int64_t cells = voxel_count(job.box.size);
    float* cell =
        volumes +
        linear_index(position_of(job.voxels[index], job.grid_size) - job.box.start, job.box.size);
    float& weight = cell[job.column_count * cells];
    for (int column = 0; column < job.column_count; ++column, cell += cells) {
        if constexpr (Back) {
            row[job.columns[column]] = *cell / weight;
        } else {
            *cell = row[job.columns[column]];
        }
    }
    if constexpr (!Back) {
        weight = 1;
    }
}

struct Blur {
    const float* from;
    float* to;
    std::int64_t values;
    /// Of the axis.
    std::int64_t stride;
    int length;
    const float* weights;
    int reach;
};

/// Adds terms in the order of their offsets, as the host does.
__global__ void blur_kernel(const Blur job, std::int64_t first_block) {
    const std::int64_t at = gpu::global_thread_index(first_block);
    if (at >= job.values) {
        return;
    }
    const auto place = static_cast<int>(at / job.stride % job.length);
    const int first = -lesser(job.reach, place);
    const int last = lesser(job.reach, job.length - 1 - place);
    const float* term = job.from + at + first * job.stride;
    float sum = 0;
    for (int step = first; step <= last; ++step, term += job.stride) {
        sum += job.weights[magnitude(step)] * *term;
    }
    job.to[at] = sum;
}

void smooth_columns(const Spreading& job, const GaussianWeights& weights, float* volumes,
                    float* spare, const gpu::Stream& stream) {
    const std::array<gpu::Buffer<float>, 3> kernels{
        {{weights[0], stream}, {weights[1], stream}, {weights[2], stream}}};
    const std::int64_t values = voxel_count(job.box.size) * (job.column_count + 1);
    stream.zero(volumes, values);
    gpu::launch(spread_kernel<false>, gpu::thread_for_each(job.count), stream, job, volumes);
    std::int64_t stride = 1;
    for (int axis = 0; axis < 3; stride *= job.box.size[axis++]) {
        if (const int reach = static_cast<int>(weights.at(axis).size()) - 1; reach > 0) {
            const gpu::LaunchShape shape = gpu::thread_for_each(values);
            gpu::launch_in_parts(blur_kernel, shape,
                                 shape.threads * (100 + std::int64_t{20} * reach), stream,
                                 Blur{volumes, spare, values, stride, job.box.size[axis],
                                      kernels.at(axis).data(), reach});
            std::swap(volumes, spare);
        }
    }
    gpu::launch(spread_kernel<true>, gpu::thread_for_each(job.count), stream, job, volumes);
    stream.wait();
}

}  // namespace
}  // namespace cuda

void smooth_on_card(gpu::Rows& rows, std::span<const std::int64_t> voxels, const Grid& grid,
                    const Box& box, std::span<const double> deviations_mm) {
    std::map<double, std::vector<int>> columns_by_deviation;
    for (int column = 0; column < rows.columns(); ++column) {
        columns_by_deviation[deviations_mm[column]].push_back(column);
    }
    const std::int64_t values =
        voxel_count(box.size) * (std::min<int>(rows.columns(), cuda::most_columns) + 1);
    const gpu::Buffer<float> volumes(*rows.resources(), 2 * values, gpu::Stay::for_a_step);
    const gpu::Stream stream(*rows.resources());
    const gpu::Buffer<std::int64_t> places(voxels, stream);
    for (const auto& [deviation, all] : columns_by_deviation) {
        for (std::size_t first = 0; first < all.size(); first += cuda::most_columns) {
            const std::size_t count = std::min(all.size() - first, cuda::most_columns);
            const gpu::Buffer<int> columns({&all[first], count}, stream);
            cuda::smooth_columns({rows.row(0), rows.count(), rows.columns(), places.data(),
                                  grid.size, box, columns.data(), static_cast<int>(count)},
                                 gaussian_weights(grid, box.size, deviation), volumes.data(),
                                 volumes.data() + values, stream);
        }
    }
}

}  // namespace chasm::filters
