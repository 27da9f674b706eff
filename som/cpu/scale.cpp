#include "som/cpu/scale.hpp"

#include <algorithm>
#include <array>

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
    // Short rows are taken several at a time, which fills the vectors.
    const std::size_t features = scaling.center.size();
    constexpr std::size_t batch = portable::batch;
    const std::size_t period =
        features * (features < 256 && rows.size() > 64 * features ? batch : 1);
    const auto repeated = [&](const std::vector<double>& values) {
        std::vector<double> all;
        while (all.size() < period && !values.empty()) {
            all.insert(all.end(), values.begin(), values.end());
        }
        all.resize(period);
        return all;
    };
    const std::vector<double> center = repeated(scaling.center);
    const std::vector<double> spread = repeated(scaling.spread);
    const std::vector<double> mean = repeated(scaling.mean);
    const std::vector<double> sd = repeated(scaling.sd);
    // Under `coherence` the last step changes nothing, and its division is slow.
    const bool standardizes = std::ranges::count(sd, 1.0) < std::ssize(sd) ||
                              std::ranges::count(mean, 0.0) < std::ssize(mean);
    for (std::size_t first = 0; first < rows.size(); first += period) {
        float* values = &rows[first];
        const std::size_t count = std::min(period, rows.size() - first);
        std::size_t done = 0;
        // As scaled_value().
        for (; Robust && done + batch <= count; done += batch) {
            std::array<double, batch> own;
            for (std::size_t at = 0; at < batch; ++at) {
                own[at] = (values[done + at] - center[done + at]) / spread[done + at];
            }
            portable::asinh_each<batch>(own.data());
            for (std::size_t at = 0; at < batch && standardizes; ++at) {
                own[at] = (own[at] - mean[done + at]) / sd[done + at];
            }
            for (std::size_t at = 0; at < batch; ++at) {
                values[done + at] = static_cast<float>(spread[done + at] > 0 ? own[at] : 0);
            }
        }
        CHASM_INDEPENDENT
        for (std::size_t at = done; at < count; ++at) {
            values[at] = scaled_value<Robust>(values[at], center[at], spread[at], mean[at], sd[at]);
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
