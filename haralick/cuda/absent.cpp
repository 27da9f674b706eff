// Takes the place of the kernels in a build without nvcc.

#include "gpu/device.hpp"
#include "haralick/backends.hpp"
#include "haralick/pair_counts.hpp"

namespace chasm::haralick {

std::unique_ptr<FeatureMapper> make_cuda_mapper(const LevelImage& /*image*/,
                                                const Settings& /*settings*/,
                                                const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

KeyCounts count_pairs_cuda(const PairSet& /*pairs*/, const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::haralick
