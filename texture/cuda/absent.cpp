// Takes the place of the kernels in a build without nvcc.

#include "gpu/device.hpp"
#include "texture/backends.hpp"

namespace chasm::texture {

std::unique_ptr<FeatureMapper> make_cuda_mapper(const MapSource& /*source*/,
                                                const Window& /*window*/,
                                                std::span<const int> /*features*/,
                                                const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::texture
