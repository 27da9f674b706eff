// Takes the place of the kernels in a build without nvcc.

#include "filters/backends.hpp"
#include "filters/potts.hpp"
#include "filters/smooth_on_card.hpp"
#include "gpu/device.hpp"

namespace chasm::filters {

template <class Pixel, class Output>
void mald_cuda(const MaldRows& /*job*/, const Pixel* /*pixels*/, Output* /*output*/,
               const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

template void mald_cuda(const MaldRows&, const std::uint8_t*, std::uint8_t*, const Execution&);
template void mald_cuda(const MaldRows&, const std::int32_t*, std::uint8_t*, const Execution&);
template void mald_cuda(const MaldRows&, const std::int32_t*, MaldResponse*, const Execution&);

void similarity_cuda(const SimilarityRows& /*job*/, const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

void convolve_cuda(const Convolution& /*job*/, const Volume<double>& /*values*/,
                   Volume<double>& /*result*/, const Execution& /*execution*/) {
    throw Error(gpu::not_built);
}

void smooth_on_card(gpu::Rows& /*rows*/, std::span<const std::int64_t> /*voxels*/,
                    const Grid& /*grid*/, const Box& /*box*/,
                    std::span<const double> /*deviations_mm*/) {
    throw Error(gpu::not_built);
}

void update_on_card(const PottsRound& /*round*/, gpu::Rows& /*smoothed*/,
                    const gpu::Rows& /*evidence*/) {
    throw Error(gpu::not_built);
}

}  // namespace chasm::filters
