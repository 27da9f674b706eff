#include "haralick/backends.hpp"
#include "haralick/cuda/kernels.cuh"
#include "windowing/cuda/chunks.cuh"

namespace chasm::haralick {
namespace cuda {
namespace {

/// A plan's tables on the device.
class DevicePlan {
public:
    DevicePlan(const Plan& plan, const gpu::Stream& stream)
        : recipe_(plan.recipe),
          directions_(plan.directions, stream),
          columns_(plan.columns, stream),
          weights_(plan.weights, stream),
          direct_weights_(plan.direct_weights, stream),
          logs_(plan.logs, stream) {}

    void launch(const windowing::cuda::Chunk& chunk, const gpu::Stream& stream) const {
        const Job job{recipe_,
                      chunk.size,
                      static_cast<int>(directions_.size()),
                      static_cast<int>(columns_.size()),
                      chunk.levels,
                      chunk.rows,
                      directions_.data(),
                      columns_.data(),
                      weights_.data(),
                      direct_weights_.data(),
                      logs_.data(),
                      chunk.output};
        if (recipe_.count_products) {
            launch_comparing(job, stream);
        } else {
            launch_sliding(job, stream);
        }
    }

private:
    Recipe recipe_;
    gpu::Buffer<PairBox> directions_;
    gpu::Buffer<int> columns_;
    gpu::Buffer<std::uint64_t> weights_;
    gpu::Buffer<float> direct_weights_;
    gpu::Buffer<std::int64_t> logs_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<FeatureMapper> make_cuda_mapper(const LevelImage& image, const Settings& settings,
                                                const Execution& execution) {
    const auto resources = gpu::resources_for(execution);
    const Plan plan(image, settings);
    const auto on_device = std::make_shared<const cuda::DevicePlan>(plan, gpu::Stream(*resources));
    return windowing::cuda::make_chunked_mapper(
        image,
        {plan.window, plan.origin, plan.columns.size(),
         [on_device](const auto& chunk, const auto& stream) { on_device->launch(chunk, stream); }},
        resources, execution.threads);
}

}  // namespace chasm::haralick
