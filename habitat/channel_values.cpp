#include "habitat/channel_values.hpp"

#include <algorithm>
#include <numeric>

#include "core/error.hpp"

namespace chasm::habitat {
namespace {

double quantile_of(std::vector<float>& values, double share) {
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::ranges::nth_element(values, below);
    const double above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return *below + (above - *below) * (place - std::floor(place));
}

ValueSummary summarize_values(std::vector<float>& values) {
    if (values.empty()) {
        return {};
    }
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    const double squares = std::accumulate(
        values.begin(), values.end(), 0.0,
        [=](double sum, double value) { return sum + (value - mean) * (value - mean); });
    return {mean, std::sqrt(squares / count), quantile_of(values, 0.5), quantile_of(values, 0.1),
            quantile_of(values, 0.9)};
}

}  // namespace

std::vector<std::vector<ValueSummary>> channel_values(const Volume<std::uint8_t>& labels,
                                                      int habitats, const CaseFeatures& features) {
    const FeatureLayout& layout = features.layout();
    expect(labels.size() == layout.picture.size, "the labels cover the picture");
    std::vector<std::vector<ValueSummary>> summaries(habitats);
    for (int channel = 0; channel < layout.channels; ++channel) {
        std::vector<std::vector<float>> values(habitats);
        auto label = labels.values().begin();
        for (int slice = 0; slice < labels.size().z; ++slice) {
            for (const float value : features.read_picture_slice(channel, slice)) {
                if (const int own = *label++; own >= 1 && own <= habitats && std::isfinite(value)) {
                    values[own - 1].push_back(value);
                }
            }
        }
        for (int habitat = 0; habitat < habitats; ++habitat) {
            summaries[habitat].push_back(summarize_values(values[habitat]));
        }
    }
    return summaries;
}

}  // namespace chasm::habitat
