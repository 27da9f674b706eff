#include "habitat/weights.hpp"

#include <algorithm>

#include "habitat/features.hpp"

namespace chasm::habitat {
namespace {

// Released models and recipes depend on these numbers. docs/methods.md gives the reasons.
constexpr double least_weight = 0.01;
/// The noise share from which smoothing is at its widest, and the least part of that which counts.
constexpr double full_noise = 0.3;
constexpr double least_noise = 0.15;
constexpr double brightness_voxels = 450;
constexpr double texture_voxels = 1000;
/// Smaller regions are smoothed less, so that something is left of them.
constexpr double full_size = 4000;

bool is_brightness(const Column& column) {
    return column.facts().nature == windowing::Nature::brightness;
}

double weight_for(const Column& column, double coherence) {
    // A fine pattern alone gives its window means a little coherence.
    return is_brightness(column) ? std::clamp(1.15 * (coherence - 0.08), least_weight, 0.6)
                                 : 0.9 * std::clamp(coherence, least_weight, 0.5);
}

}  // namespace

int tail_parts(std::size_t cases) {
    return 2 * static_cast<int>(divide_up(6 * cases, cases - 1));
}

CoherenceSurvey::CoherenceSurvey(const Settings& settings)
    : settings_(settings), noise_(settings.channels.size()) {
    moments_.shared.resize(columns_of(settings).size());
    moments_.total = moments_.shared;
}

void CoherenceSurvey::add(const CaseFeatures& features, const som::Scaling& scaling,
                          const Context& context) {
    const PairMoments own = pair_moments(features, settings_, &scaling, context);
    std::ranges::transform(moments_.shared, own.shared, moments_.shared.begin(), std::plus{});
    std::ranges::transform(moments_.total, own.total, moments_.total.begin(), std::plus{});
    sizes_.push_back(features.layout().voxels);
    const std::vector<double> shares = noise_shares(features, settings_, context);
    for (std::size_t channel = 0; channel < shares.size(); ++channel) {
        if (!std::isnan(shares[channel])) {
            noise_[channel] = {noise_[channel].first + shares[channel], noise_[channel].second + 1};
        }
    }
}

void CoherenceSurvey::conclude(Map& map) const {
    std::vector<std::int64_t> sizes = sizes_;
    std::ranges::sort(sizes);
    const double room = std::min(static_cast<double>(sizes.at(sizes.size() / 2)) / full_size, 1.0);
    std::size_t place = 0;
    for (const Column& column : columns_of(settings_)) {
        const auto [sum, cases] = noise_[column.channel];
        const double noise = std::clamp(sum / std::max(cases, 1.0) / full_noise, least_noise, 1.0);
        map.smoothing_voxels.push_back(std::max(
            room * noise * (is_brightness(column) ? brightness_voxels * noise : texture_voxels),
            1.0));
        // A region too small for pairs has no texture to speak of.
        const double unmeasured = is_brightness(column) ? 1 : 0;
        const double total = moments_.total[place];
        map.coherence.push_back(total > 0 ? moments_.shared[place] / total : unmeasured);
        ++place;
    }
}

std::vector<double> divisors_for(const som::SampleSource& samples, const Map& map,
                                 const Settings& settings, int threads) {
    if (map.coherence.empty() && std::ranges::all_of(settings.channels, [](const Channel& own) {
            return own.weight == 1;
        })) {
        return {};
    }
    const std::vector<Column> columns = columns_of(settings);
    std::vector<double> divisors =
        map.coherence.empty()
            ? std::vector<double>(columns.size(), 1)
            : som::fit_scaling(samples, som::ScalingMethod::zscore, threads).spread;
    for (std::size_t place = 0; place < columns.size(); ++place) {
        const double weight =
            settings.channels[columns[place].channel].weight *
            (map.coherence.empty() ? 1 : weight_for(columns[place], map.coherence[place]));
        divisors[place] = weight > 0 ? divisors[place] / weight : 0;
    }
    return divisors;
}

som::Scaling weighting_of(const Map& map) {
    const std::vector<double> zeros(map.divisors.size());
    return {map.divisors.empty() ? som::ScalingMethod::none : som::ScalingMethod::zscore, zeros,
            map.divisors, zeros, std::vector<double>(zeros.size(), 1)};
}

}  // namespace chasm::habitat
