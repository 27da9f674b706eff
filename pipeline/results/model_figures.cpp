#include "pipeline/results/model_figures.hpp"

#include <cmath>
#include <numeric>

#include "report/colors.hpp"
#include "report/page.hpp"

namespace chasm::pipeline {
namespace {

double rounded(double value) {
    const double scale =
        value == 0 ? 1 : std::pow(10.0, 3 - std::floor(std::log10(std::abs(value))));
    return std::isfinite(scale) ? std::round(value * scale) / scale : 0;
}

/// The top of Ward's tree: [height, first, second] for a merge, and [habitat, units] for a branch
/// that is not opened.
class TreeTop {
public:
    explicit TreeTop(const clustering::Habitats& habitats)
        : habitats_(habitats), points_(static_cast<int>(habitats.tree_units.size())) {}

    Json from(int node) const {
        if (node < points_) {
            return {habitats_.unit_habitat[habitats_.tree_units[node]], 1};
        }
        const clustering::Merge& merge = habitats_.merges[node - points_];
        if (node < 2 * points_ - std::max(40, habitats_.count + 10)) {
            return {usual_habitat(node), merge.points};
        }
        return {rounded(merge.height), from(merge.first), from(merge.second)};
    }

private:
    int usual_habitat(int node) const {
        std::array<int, 256> units{};
        for (std::vector<int> open{node}; !open.empty();) {
            const int next = open.back();
            open.pop_back();
            if (next < points_) {
                ++units.at(habitats_.unit_habitat[habitats_.tree_units[next]]);
            } else {
                open.insert(open.end(), {habitats_.merges[next - points_].first,
                                         habitats_.merges[next - points_].second});
            }
        }
        return static_cast<int>(std::ranges::max_element(units) - units.begin());
    }

    const clustering::Habitats& habitats_;
    int points_;
};

Json unit_layer(const std::vector<float>& values) {
    const auto [low, high] = std::ranges::minmax(values);
    const report::Window window{low, high > low ? high : low + 1};
    std::vector<std::uint8_t> shades(values.size());
    std::ranges::transform(values, shades.begin(),
                           [=](float value) { return window.shade(value); });
    return {{"low", rounded(low)}, {"high", rounded(high)}, {"shades", report::base64(shades)}};
}

}  // namespace

Json model_figures(const habitat::Model& model, std::int64_t bytes) {
    const habitat::Map& map = model.map;
    const clustering::Habitats& habitats = model.habitats;
    const std::size_t features = map.feature_names.size();
    const std::vector<double>& errors = map.trained.quantization_error;
    const auto merges = std::ssize(habitats.merges);
    const auto height = [&](std::int64_t merge) {
        return merge < 0 ? 0 : habitats.merges[std::min(merge, merges - 1)].height;
    };
    Json figures{
        {"rows", map.rows},
        {"columns", map.columns},
        {"habitats", habitats.count},
        {"topographic_error", map.trained.topographic_error},
        {"samples", std::reduce(map.trained.hits.begin(), map.trained.hits.end())},
        {"training_cases", map.training_spacing.size() / 3},
        {"tree", TreeTop(habitats).from(static_cast<int>(2 * merges))},
        {"cut", merges == 0
                    ? 0
                    : (height(merges - habitats.count) + height(merges - habitats.count + 1)) / 2},
        {"coherence", map.coherence},
        {"smoothing_mm", map.adaptation.smoothing_mm},
        {"planes", Json::array()}};
    for (std::size_t back = 0; back < errors.size(); back += divide_up(errors.size(), 100)) {
        figures["errors"].push_back(
            {errors.size() - back, rounded(errors[errors.size() - 1 - back])});
    }
    for (std::size_t at = 0; at < habitats.centroids.size(); ++at) {
        if (at % features < 128) {
            figures["centroids"][at / features].push_back(rounded(habitats.centroids[at]));
        }
    }
    // Only a self-organizing map has a lattice to draw.
    const std::int64_t layers = model.settings.method == habitat::Method::som_ward
                                    ? bytes / std::ssize(map.trained.hits)
                                    : 0;
    if (layers >= 3) {
        std::vector<float> roots;
        std::ranges::transform(map.trained.hits, std::back_inserter(roots), [](std::int64_t hits) {
            return std::sqrt(static_cast<float>(hits));
        });
        figures.update(
            {{"root_hits", unit_layer(roots)},
             {"hits", {std::ranges::min(map.trained.hits), std::ranges::max(map.trained.hits)}},
             {"u_matrix", unit_layer(map.trained.u_matrix)},
             {"unit_habitats", report::base64(habitats.unit_habitat)}});
    }
    for (std::int64_t feature = 0;
         feature < std::min<std::int64_t>({layers - 3, std::ssize(map.feature_names), 128});
         ++feature) {
        std::vector<float> plane;
        for (std::size_t at = feature; at < map.trained.weights.size(); at += features) {
            plane.push_back(map.trained.weights[at]);
        }
        figures["planes"].push_back(unit_layer(plane));
    }
    return figures;
}

Json curve_figures(const habitat::EnhancementCurves& curves) {
    Json figures{{"channel", curves.channel}};
    for (std::size_t at = 0; at < curves.times_s.size();
         at += divide_up(curves.times_s.size(), 100)) {
        figures["times"].push_back(rounded(curves.times_s[at]));
        for (std::size_t habitat = 0; habitat < std::min<std::size_t>(curves.habitats.size(), 12);
             ++habitat) {
            const double value = curves.habitats[habitat][at];
            figures["habitats"][habitat].push_back(std::isfinite(value) ? rounded(value) : NAN);
        }
    }
    return figures;
}

}  // namespace chasm::pipeline
