// Takes the place of the kernels in a build without nvcc.

#include "gpu/device.hpp"
#include "windowing/level_passes.hpp"

namespace chasm::windowing {

std::unique_ptr<LevelPasses> passes_on_card(const Volume<double>& /*image*/, Index3 /*reach*/,
                                            LevelImage& /*result*/,
                                            const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::windowing
