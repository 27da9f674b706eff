// Takes the place of the kernels in a build without nvcc.

#include "gpu/device.hpp"
#include "som/engine.hpp"
#include "som/mixture_pass.hpp"
#include "som/on_card.hpp"

namespace chasm::som {

std::unique_ptr<Engine> make_cuda_engine(const Problem& /*problem*/,
                                         const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

std::vector<double> terms_on_card(const SampleSource& /*source*/, std::span<const Term> /*terms*/,
                                  std::span<const double> /*centre*/) {
    return {};
}

std::vector<double> sum_pass_on_card(const Gaussians& /*gaussians*/,
                                     const SampleSource& /*source*/) {
    return {};
}

std::vector<std::uint32_t> ranked_on_card(const SampleSource& /*source*/,
                                          std::span<const std::int64_t> /*ranks*/) {
    return {};
}

std::shared_ptr<gpu::Rows> scaled_on_card(const gpu::SharedRows& /*rows*/,
                                          const Scaling& /*scaling*/) {
    return nullptr;
}

std::vector<Nearest> nearest_on_card(const gpu::Rows& /*rows*/,
                                     std::span<const double> /*centroids*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::som
