#include "filters/potts.hpp"

#include <array>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filters/cpu/potts.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::filters::HWY_NAMESPACE {
namespace {

/// softmax(), with the exponentials of many rows side by side.
void softmax_rows(std::span<float> rows, std::size_t classes) {
    constexpr std::size_t batch = portable::batch;
    std::vector<double> terms(batch * classes);
    for (; !rows.empty(); rows = rows.subspan(std::min(rows.size(), terms.size()))) {
        const std::size_t count = std::min(rows.size(), terms.size());
        for (std::size_t row = 0; row < count; row += classes) {
            float most = rows[row];
            for (std::size_t at = row + 1; at < row + classes; ++at) {
                most = greater(most, rows[at]);
            }
            for (std::size_t at = row; at < row + classes; ++at) {
                rows[at] -= most;
            }
        }
        for (std::size_t at = 0; at < count; ++at) {
            terms[at] = greater(rows[at], least_energy);
        }
        for (std::size_t first = 0; first < count; first += batch) {
            portable::exp_each<batch>(&terms[first]);
        }
        for (std::size_t at = 0; at < count; ++at) {
            rows[at] = rows[at] < least_energy ? 0 : static_cast<float>(terms[at]);
        }
        for (std::size_t row = 0; row < count; row += classes) {
            float sum = 0;
            for (std::size_t at = row; at < row + classes; ++at) {
                sum += rows[at];
            }
            for (std::size_t at = row; at < row + classes; ++at) {
                rows[at] /= sum;
            }
        }
    }
}

}  // namespace
}  // namespace chasm::filters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::filters {

HWY_EXPORT(softmax_rows);

void update_on_cpu(const PottsRound& round, std::span<float> smoothed,
                   std::span<const float> evidence) {
    for (std::size_t at = 0; at < smoothed.size(); ++at) {
        smoothed[at] = round.energy(smoothed[at], evidence[at]);
    }
    if (!round.is_last) {
        HWY_DYNAMIC_DISPATCH(softmax_rows)(smoothed, round.classes);
    }
}

}  // namespace chasm::filters
#endif
