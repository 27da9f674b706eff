#include "filters/backends.hpp"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::filters {
namespace {

struct CardConvolution {
    int axis;
    Box box;
    Index3 size;
    int taps;
    const int* steps;
    const double* weights;
    const int* places;
    const double* values;
    double* result;
};

/// Neighboring threads take neighboring voxels of a line, so each tap's loads are adjacent.
__global__ void convolution_kernel(const CardConvolution job) {
    const std::int64_t index = gpu::global_thread_index();
    if (index >= voxel_count(job.box.size)) {
        return;
    }
    const Index3 voxel = position_of(index, job.box.size);
    const Index3 at = job.box.start + voxel;
    const std::int64_t stride =
        linear_index({job.axis == 0, job.axis == 1, job.axis == 2}, job.size);
    const double* line = job.values + linear_index(at, job.size) - at[job.axis] * stride;
    const int* places = job.places + voxel[job.axis];
    double sum = 0;
    for (int tap = 0; tap < job.taps; ++tap) {
        const int place = places[job.steps[tap]];
        sum += job.weights[tap] * (place < 0 ? 0 : line[place * stride]);
    }
    job.result[index] = sum;
}

}  // namespace

void convolve_cuda(const Convolution& job, const Volume<double>& values, Volume<double>& result,
                   const Execution& execution) {
    const auto resources = gpu::resources_for(execution);
    const gpu::Buffer<int> steps(*resources, std::ssize(job.steps));
    const gpu::Buffer<double> weights(*resources, std::ssize(job.weights));
    const gpu::Buffer<int> places(*resources, std::ssize(job.places));
    const gpu::Buffer<double> source(*resources, voxel_count(values.size()));
    const gpu::Buffer<double> sums(*resources, voxel_count(result.size()));
    const gpu::Stream stream(*resources);
    stream.upload(steps.data(), job.steps.data(), steps.size());
    stream.upload(weights.data(), job.weights.data(), weights.size());
    stream.upload(places.data(), job.places.data(), places.size());
    stream.upload(source.data(), values.values().data(), source.size());
    gpu::launch(convolution_kernel, gpu::thread_for_each(sums.size()), stream,
                {job.axis, job.box, values.size(), static_cast<int>(job.steps.size()), steps.data(),
                 weights.data(), places.data(), source.data(), sums.data()});
    stream.download(result.values().data(), sums.data(), sums.size());
    stream.wait();
}

}  // namespace chasm::filters
