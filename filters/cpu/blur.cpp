#include "filters/cpu/blur.hpp"

#include <array>

#include "core/host_device.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filters/cpu/blur.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::filters::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void sum_lines(std::span<const float* const> lines, const float* weights, std::int64_t length,
               float* sums) {
    const hn::CappedTag<float, 16> d;
    constexpr std::int64_t lanes = hn::MaxLanes(d);
    // So many hide an addition's delay.
    constexpr int vectors = 4;
    for (std::int64_t x = 0; x < length; x += vectors * lanes) {
        std::array<hn::Vec<decltype(d)>, vectors> own;
        own.fill(hn::Zero(d));
        for (std::size_t line = 0; line < lines.size(); ++line) {
            CHASM_UNROLL
            for (int part = 0; part < vectors; ++part) {
                own[part] +=
                    hn::Set(d, weights[line]) * hn::LoadU(d, lines[line] + x + part * lanes);
            }
        }
        CHASM_UNROLL
        for (int part = 0; part < vectors; ++part) {
            hn::StoreU(own[part], d, sums + x + part * lanes);
        }
    }
}

}  // namespace
}  // namespace chasm::filters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::filters {

HWY_EXPORT(sum_lines);

void weighted_sums(std::span<const float* const> lines, const float* weights, std::int64_t length,
                   float* sums) {
    HWY_DYNAMIC_DISPATCH(sum_lines)(lines, weights, length, sums);
}

}  // namespace chasm::filters
#endif
