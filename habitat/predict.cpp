#include "habitat/predict.hpp"

#include "habitat/box_walker.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/weights.hpp"
#include "som/reference/distance.hpp"
#include "som/winners.hpp"

namespace chasm::habitat {
namespace {

constexpr std::int32_t no_unit = -1;

/// Weighs rows of scaled features, and finds their best matching units. Rows without features
/// become 0.
std::vector<std::int32_t> match_rows(std::span<float> rows, const Map& map,
                                     som::WinnerSearch& search, int threads) {
    const std::size_t features = map.feature_names.size();
    std::vector<std::size_t> missing;
    for (std::size_t row = 0; row < rows.size() / features; ++row) {
        if (std::isnan(rows[row * features])) {
            missing.push_back(row);
            std::ranges::fill(rows.subspan(row * features, features), 0);
        }
    }
    weighting_of(map).apply(rows, threads);
    std::vector<std::int32_t> units = search(rows);
    for (const std::size_t row : missing) {
        units[row] = no_unit;
    }
    return units;
}

/// The habitat, the lowest among equals, and the confidence.
std::pair<std::uint8_t, float> nearest_centroid(std::span<const float> row,
                                                const clustering::Habitats& habitats) {
    std::pair<double, int> nearest{INFINITY, 0};
    double second = INFINITY;
    for (int habitat = 0; habitat < habitats.count; ++habitat) {
        const std::pair own{
            clustering::squared_distance(
                row, std::span(habitats.centroids).subspan(habitat * row.size(), row.size())),
            habitat};
        second = std::min(second, std::max(own, nearest).first);
        nearest = std::min(nearest, own);
    }
    return {nearest.second + 1, second > 0 ? 1 - std::sqrt(nearest.first / second) : 0};
}

/// The mean distance to the best matching unit, over some thousands of evenly spread voxels.
class Fit {
public:
    Fit(std::int64_t voxels, const Map& map, som::Distance distance)
        : step_(voxels / 16384 | 1), map_(map), distance_(distance) {}

    void add(std::int64_t first, std::span<const float> rows, std::span<const std::int32_t> units) {
        const std::size_t features = map_.feature_names.size();
        for (std::int64_t row = round_up(first, step_) - first; row < std::ssize(units);
             row += step_) {
            if (units[row] != no_unit) {
                total_ += som::reference::distance_between(
                    rows.subspan(row * features, features),
                    std::span(map_.trained.weights).subspan(units[row] * features, features),
                    distance_);
                ++count_;
            }
        }
    }
    double mean() const { return total_ / std::max(count_, 1.0); }

private:
    std::int64_t step_;
    const Map& map_;
    som::Distance distance_;
    double total_ = 0;
    double count_ = 0;
};

}  // namespace

Volume<std::uint8_t> Labels::on_input_grid() const {
    return Overlay{input_grid, grid, box, values, input_region}.of<std::uint8_t>(values, 0);
}

Labels predict(const Model& model, const CaseFeatures& features, const Context& context) {
    const FeatureLayout& layout = features.layout();
    const Settings& settings = model.settings;
    context.check();
    if (layout.names != model.map.feature_names || !layout.steps.empty() ||
        model.map.rows != settings.som.lattice.rows ||
        model.map.columns != settings.som.lattice.columns ||
        std::ssize(model.habitats.unit_habitat) != settings.som.lattice.units()) {
        throw Error(
            "the features or the settings are not those that the model was trained with; extract "
            "them with the model's");
    }
    Labels labels{layout.grid, layout.input_grid, layout.picture,
                  Volume<std::uint8_t>(layout.picture.size), model.habitats.count};
    labels.input_region = features.read_input_region();
    labels.units.reserve(layout.voxels);
    ScaledCase scaled(
        features,
        case_scaling(model.map.scaling, own_statistics(features, settings, context), settings),
        smoothing_on(layout.grid, model.map, settings), context);
    if (settings.assign == Assign::centroid) {
        labels.confidence = Volume<float>(labels.box.size);
    }
    som::WinnerSearch search(model.map.trained.weights, settings.som, context.execution);
    Fit fit(layout.voxels, model.map, settings.som.distance);
    BoxWalker walker(layout.grid.size, labels.box);
    const Progress progress = context.progress("label");
    std::vector<float> rows;
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        rows.resize(voxels.size() * layout.names.size());
        scaled.read(first, rows);
        const std::vector<std::int32_t> units =
            match_rows(rows, model.map, search, context.threads());
        fit.add(first, rows, units);
        for (std::size_t row = 0; row < voxels.size(); ++row) {
            const std::int64_t place = walker.place_of(voxels[row]);
            std::uint8_t& label = labels.values.values()[place];
            if (units[row] == no_unit) {
                label = clustering::no_features_label;
            } else if (settings.assign == Assign::unit) {
                label = model.habitats.unit_habitat[units[row]];
            } else {
                std::tie(label, labels.confidence.values()[place]) = nearest_centroid(
                    std::span(rows).subspan(row * layout.names.size(), layout.names.size()),
                    model.habitats);
            }
        }
        labels.units.insert(labels.units.end(), units.begin(), units.end());
        progress(static_cast<double>(labels.units.size()) / static_cast<double>(layout.voxels));
    });
    labels.quantization_error = fit.mean();
    const bool may_lose_confidence =
        settings.min_component > 1 && settings.assign == Assign::centroid;
    const Volume<std::uint8_t> nearest =
        may_lose_confidence ? labels.values : Volume<std::uint8_t>();
    clustering::remove_small_pieces(labels.values, settings.min_component, settings.small_pieces);
    for_each_voxel(nearest.box(), [&](Index3 at) {
        labels.confidence[at] = nearest[at] == labels.values[at] ? labels.confidence[at] : 0;
    });
    return labels;
}

}  // namespace chasm::habitat
