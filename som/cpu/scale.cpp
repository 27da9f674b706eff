#include "som/cpu/scale.hpp"

#include "som/arithmetic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "som/cpu/scale.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::som::cpu::HWY_NAMESPACE {
namespace {

template <bool Robust>
void scale(const Scaling& scaling, std::span<float> rows) {
    const std::size_t features = scaling.center.size();
    const double* center = scaling.center.data();
    const double* spread = scaling.spread.data();
    const double* mean = scaling.mean.data();
    const double* sd = scaling.sd.data();
    for (float* row = rows.data(); row != rows.data() + rows.size(); row += features) {
        CHASM_INDEPENDENT
        for (std::size_t feature = 0; feature < features; ++feature) {
            row[feature] = scaled_value<Robust>(row[feature], center[feature], spread[feature],
                                                mean[feature], sd[feature]);
        }
    }
}

void scale_on_target(const Scaling& scaling, std::span<float> rows) {
    if (compresses(scaling.method)) {
        scale<true>(scaling, rows);
    } else {
        scale<false>(scaling, rows);
    }
}

}  // namespace
}  // namespace chasm::som::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::som::cpu {

HWY_EXPORT(scale_on_target);

void scale_rows(const Scaling& scaling, std::span<float> rows) {
    HWY_DYNAMIC_DISPATCH(scale_on_target)(scaling, rows);
}

}  // namespace chasm::som::cpu
#endif
