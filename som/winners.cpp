#include "som/winners.hpp"

#include "gpu/rows.hpp"
#include "som/engine.hpp"
#include "som/magnitude.hpp"

namespace chasm::som {

WinnerSearch::WinnerSearch(std::span<const float> weights, const Settings& settings,
                           const Execution& execution)
    : features_(static_cast<int>(std::ssize(weights) / settings.lattice.units())),
      divisor_(range_divisor(weights)),
      engine_(make_engine({settings, features_, std::vector(features_ + 1, 1.0)}, execution)) {
    std::vector<float> divided(weights.begin(), weights.end());
    multiply(divided, 1 / divisor_);
    engine_->set_weights(divided);
}

WinnerSearch::~WinnerSearch() = default;

std::vector<std::int32_t> WinnerSearch::operator()(std::span<const float> rows) {
    std::vector<float> divided;
    if (divisor_ != 1) {
        divided.assign(rows.begin(), rows.end());
        multiply(divided, 1 / divisor_);
        rows = divided;
    }
    const std::int64_t count = std::ssize(rows) / features_;
    std::vector<std::int32_t> winners(count);
    const std::int64_t chunk = count == 0 ? 1 : engine_->reserve(count);
    for (std::int64_t first = 0; first < count; first += chunk) {
        const std::int64_t size = std::min(chunk, count - first);
        engine_->load(rows.subspan(first * features_, size * features_), Reuse::once);
        engine_->find_winners(std::span(winners).subspan(first, size));
    }
    return winners;
}

std::vector<std::int32_t> WinnerSearch::on_card(const gpu::Rows& rows) {
    std::vector<std::int32_t> winners(rows.count());
    const std::int64_t chunk =
        engine_->reserve(std::min(rows.count(), 16 * piece_samples(features_)));
    for (std::int64_t first = 0; first < rows.count(); first += chunk) {
        const std::span part =
            std::span(winners).subspan(first, std::min(chunk, rows.count() - first));
        if (divisor_ == 1 && engine_->load_from(rows, first, std::ssize(part))) {
            engine_->find_winners(part);
        } else {
            std::vector<float> values(part.size() * features_);
            rows.download(first, values);
            std::ranges::copy((*this)(values), part.begin());
        }
    }
    return winners;
}

}  // namespace chasm::som
