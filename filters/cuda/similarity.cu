#include "filters/backends.hpp"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::filters {
namespace {

/// Neighboring threads read neighboring pixels, so the cache serves eight of each nine loads.
__global__ void similarity_kernel(const SimilarityRows job) {
    const std::int64_t at = gpu::global_thread_index();
    if (at < job.rows * job.width) {
        job.compare(at / job.width, static_cast<int>(at % job.width));
    }
}

}  // namespace

void similarity_cuda(const SimilarityRows& job, const Execution& execution) {
    const auto resources = gpu::resources_for(execution);
    const std::int64_t width = job.width;
    gpu::in_fitting_chunks(
        job.rows, divide_up(1 << 24, width), [&](std::int64_t first, std::int64_t rows) {
            const std::int64_t count = rows * width;
            const std::int64_t before = first > 0 ? width : 0;
            const std::int64_t after = first + rows < job.rows ? width : 0;
            const gpu::Buffer<float> pixels(*resources, before + count + after);
            const gpu::Buffer<float> minimum(*resources, count);
            const auto neighbor = job.neighbor != nullptr
                                      ? gpu::Buffer<std::uint8_t>(*resources, count)
                                      : gpu::Buffer<std::uint8_t>();
            const auto planes = job.planes != nullptr ? gpu::Buffer<float>(*resources, 8 * count)
                                                      : gpu::Buffer<float>();
            const gpu::Stream stream(*resources);
            stream.upload(pixels.data(), job.pixels + first * width - before, pixels.size());
            gpu::launch(similarity_kernel, gpu::thread_for_each(count), stream,
                        {job.width, job.height, first, rows, pixels.data() + before, minimum.data(),
                         neighbor.data(), planes.data(), count});
            stream.download(job.minimum + first * width, minimum.data(), count);
            if (job.neighbor != nullptr) {
                stream.download(job.neighbor + first * width, neighbor.data(), count);
            }
            for (int plane = 0; plane < 8 && job.planes != nullptr; ++plane) {
                stream.download(job.planes + plane * job.plane_size + first * width,
                                planes.data() + plane * count, count);
            }
            stream.wait();
        });
}

}  // namespace chasm::filters
