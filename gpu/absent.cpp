// Takes the place of the CUDA runtime in a build without nvcc.

#include "gpu/rows.hpp"

namespace chasm::gpu {

std::vector<Card> list_cards() {
    throw Error(not_built);
}

Card find_card(int device) {
    return list_cards().at(device);
}

Card select_card(int device) {
    return find_card(device);
}

void restore_card() {}

std::string runtime_version() {
    return {};
}

// No context can be made, so there are no rows to call these on.
// NOLINTBEGIN(readability-convert-member-functions-to-static, readability-named-parameter)
// NOLINTNEXTLINE(performance-unnecessary-value-param)
Rows::Rows(std::shared_ptr<Resources>, std::int64_t, int, Stay) {
    throw Error(not_built);
}
Rows::~Rows() = default;
void Rows::upload(std::int64_t, std::span<const float>) {}
void Rows::download(std::int64_t, std::span<float>) const {}
std::vector<float> Rows::download(std::span<const std::int64_t>) const {
    return {};
}
void Rows::copy(std::int64_t, const Rows&, std::span<const std::int64_t>,
                std::span<const std::size_t>) {}
void Rows::fill(std::span<const std::int64_t>, float) {}
std::vector<std::int64_t> Rows::rows_with_gaps() const {
    return {};
}
// NOLINTEND(readability-convert-member-functions-to-static, readability-named-parameter)

}  // namespace chasm::gpu

namespace chasm {

GpuContext::GpuContext(int device) : device_(device), card_(gpu::select_card(device)) {}

std::shared_ptr<gpu::Resources> GpuContext::resources() const {
    throw Error(gpu::not_built);
}

double GpuContext::seconds_in_kernels(const std::function<void()>& /*work*/) const {
    throw Error(gpu::not_built);
}

}  // namespace chasm
