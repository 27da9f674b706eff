#include "filters/backends.hpp"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::filters {
namespace {

/// A warp scans a row. sums[x] becomes the sum of the pixels up to x: all of them for the integral,
/// the last `width` for running sums.
template <class Pixel>
__global__ void scan_kernel(const MaldRows job, const Pixel* pixels, std::int64_t* sums) {
    const std::int64_t row = gpu::global_thread_index() / gpu::warp_size;
    const int lane = gpu::thread_index() % gpu::warp_size;
    std::int64_t carried = 0;
    for (std::int64_t first = 0; first < job.length && row < job.rows; first += gpu::warp_size) {
        const std::int64_t x = first + lane;
        const std::int64_t at = row * job.length + x;
        std::int64_t term = 0;
        if (x < job.length) {
            term =
                std::int64_t{pixels[at]} -
                (job.method == MaldMethod::running && x >= job.width ? pixels[at - job.width] : 0);
        }
        const std::int64_t sum = carried + gpu::warp_prefix_sum(term);
        carried += gpu::warp_sum(term);
        if (x < job.length) {
            sums[at] = sum;
        }
    }
}

template <class Pixel, class Output>
__global__ void respond_kernel(const MaldRows job, const Pixel* pixels, const std::int64_t* sums,
                               Output* output) {
    const std::int64_t at = gpu::global_thread_index();
    if (at >= job.rows * job.length) {
        return;
    }
    const std::int64_t x = at % job.length;
    Output result{};
    if (x >= job.margin() && x < job.length - job.margin()) {
        const auto side_to = [&](std::int64_t offset) {
            const bool from_start = job.method == MaldMethod::running || x + offset < job.width;
            return sums[at + offset] - (from_start ? 0 : sums[at + offset - job.width]);
        };
        respond<std::int64_t>(job, side_to(-job.gap - 1), side_to(job.margin()), pixels[at],
                              result);
    }
    output[at] = result;
}

}  // namespace

template <class Pixel, class Output>
void mald_cuda(const MaldRows& job, const Pixel* pixels, Output* output,
               const Execution& execution) {
    const auto resources = gpu::resources_for(execution);
    gpu::in_fitting_chunks(
        job.rows, divide_up(1 << 25, job.length), [&](std::int64_t first, std::int64_t rows) {
            MaldRows part = job;
            part.rows = rows;
            const std::int64_t count = rows * job.length;
            const gpu::Buffer<Pixel> input(*resources, count);
            const gpu::Buffer<std::int64_t> sums(*resources, count);
            const gpu::Buffer<Output> results(*resources, count);
            const gpu::Stream stream(*resources);
            stream.upload(input.data(), pixels + first * job.length, count);
            gpu::launch(scan_kernel<Pixel>, gpu::thread_for_each(rows * gpu::warp_size), stream,
                        part, input.data(), sums.data());
            gpu::launch(respond_kernel<Pixel, Output>, gpu::thread_for_each(count), stream, part,
                        input.data(), sums.data(), results.data());
            stream.download(output + first * job.length, results.data(), count);
            stream.wait();
        });
}

template void mald_cuda(const MaldRows&, const std::uint8_t*, std::uint8_t*, const Execution&);
template void mald_cuda(const MaldRows&, const std::int32_t*, std::uint8_t*, const Execution&);
template void mald_cuda(const MaldRows&, const std::int32_t*, MaldResponse*, const Execution&);

}  // namespace chasm::filters
