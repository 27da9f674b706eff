// Takes the place of the CUDA runtime in a build without nvcc.

#include "gpu/context.hpp"

namespace chasm::gpu {

std::vector<Card> list_cards() {
    throw Error(not_built);
}

Card select_card(int device) {
    return list_cards().at(device);
}

std::string runtime_version() {
    return {};
}

}  // namespace chasm::gpu

namespace chasm {

GpuContext::GpuContext(int device) : device_(device), card_(gpu::select_card(device)) {}

double GpuContext::seconds_in_kernels(const std::function<void()>& /*work*/) const {
    throw Error(gpu::not_built);
}

}  // namespace chasm
