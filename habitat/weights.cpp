#include "habitat/weights.hpp"

#include <algorithm>

#include "habitat/features.hpp"

namespace chasm::habitat {
namespace {

// Released models and recipes depend on these numbers. docs/methods.md gives the reasons.
constexpr double least_weight = 0.01;
constexpr double most_weight = 0.5;
constexpr double texture_weight = 0.8;
/// The noise share from which smoothing is at its widest, and the least part of that which counts.
constexpr double full_noise = 0.4;
constexpr double least_noise = 0.15;
constexpr double brightness_voxels = 600;
constexpr double texture_voxels = 1000;

bool is_brightness(const Column& column) {
    return column.facts().nature == windowing::Nature::brightness;
}

}  // namespace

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
    const std::vector<double> shares = noise_shares(features, settings_, context);
    for (std::size_t channel = 0; channel < shares.size(); ++channel) {
        if (!std::isnan(shares[channel])) {
            noise_[channel] = {noise_[channel].first + shares[channel], noise_[channel].second + 1};
        }
    }
}

void CoherenceSurvey::conclude(Map& map) const {
    std::size_t place = 0;
    for (const Column& column : columns_of(settings_)) {
        const auto [sum, cases] = noise_[column.channel];
        const double noise = std::clamp(sum / std::max(cases, 1.0) / full_noise, least_noise, 1.0);
        map.smoothing_voxels.push_back(is_brightness(column) ? brightness_voxels * noise * noise
                                                             : texture_voxels * noise);
        // A region too small for pairs has no texture to speak of.
        const double unmeasured = is_brightness(column) ? most_weight : 0;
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
        double weight = settings.channels[columns[place].channel].weight;
        if (!map.coherence.empty()) {
            weight *= std::clamp(map.coherence[place], least_weight, most_weight) *
                      (is_brightness(columns[place]) ? 1 : texture_weight);
        }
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
