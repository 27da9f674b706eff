#include "filters/potts.hpp"
#include "gpu/chunks.cuh"
#include "gpu/kernel.cuh"

namespace chasm::filters {
namespace cuda {
namespace {

__global__ void potts_kernel(const PottsRound round, float* smoothed, const float* evidence,
                             std::int64_t count, std::int64_t first_block) {
    if (const std::int64_t row = gpu::global_thread_index(first_block); row < count) {
        round.update(smoothed + row * round.classes, evidence + row * round.classes);
    }
}

}  // namespace
}  // namespace cuda

void update_on_card(const PottsRound& round, gpu::Rows& smoothed, const gpu::Rows& evidence) {
    const gpu::Stream stream(*smoothed.resources());
    const gpu::LaunchShape shape = gpu::thread_for_each(smoothed.count());
    gpu::launch_in_parts(cuda::potts_kernel, shape,
                         shape.threads * std::int64_t{60} * round.classes * gpu::double_work,
                         stream, round, smoothed.row(0), evidence.row(0), smoothed.count());
    stream.wait();
}

}  // namespace chasm::filters
