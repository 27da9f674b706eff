// Takes the place of the kernels in a build without nvcc.

#include "gpu/device.hpp"
#include "som/engine.hpp"

namespace chasm::som {

std::unique_ptr<Engine> make_cuda_engine(const Problem& /*problem*/,
                                         const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::som
