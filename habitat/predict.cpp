#include "habitat/predict.hpp"
#include "habitat/capped_features.hpp"

#include "habitat/box_walker.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/weights.hpp"
#include "som/on_card.hpp"
#include "som/reference/distance.hpp"
#include "som/winners.hpp"

namespace chasm::habitat {
namespace {

constexpr std::int32_t no_unit = -1;

/// Of consecutive rows.
struct Matches {
    std::vector<std::int32_t> units;
    /// Only with Assign::centroid.
    std::vector<som::Nearest> nearest;
};

/// Weighs rows of scaled features, and finds their best matching units and centroids.
class Matcher {
public:
    Matcher(const Model& model, std::int64_t voxels, const Context& context)
        : model_(model),
          features_(std::ssize(model.map.feature_names)),
          threads_(context.threads()),
          search_(model.map.trained.weights, model.settings.som, context.execution),
          step_(voxels / 16384 | 1) {}

    /// Rows without features, or that overflowed in scaling, become 0.
    Matches match(std::int64_t first, std::span<float> rows) {
        const std::int64_t count = std::ssize(rows) / features_;
        const auto row = [&](std::int64_t index) {
            return rows.subspan(index * features_, features_);
        };
        std::vector<std::int64_t> gaps;
        for (std::int64_t index = has_features(rows) ? count : 0; index < count; ++index) {
            if (!has_features(row(index))) {
                gaps.push_back(index);
                std::ranges::fill(row(index), 0);
            }
        }
        weighting_of(model_.map).apply(rows, threads_);
        Matches matches{without(gaps, search_(rows)), {}};
        for (std::int64_t index = 0; index < count && by_centroid(); ++index) {
            matches.nearest.push_back(
                som::nearest_centroid(row(index).data(), model_.habitats.centroids.data(),
                                      model_.habitats.count, static_cast<int>(features_)));
        }
        for (const std::int64_t index : measured(first, matches.units)) {
            measure(row(index), matches.units[index]);
        }
        return matches;
    }

    /// The same for a whole case on the card. Nothing if that has no room.
    std::optional<Matches> match(std::shared_ptr<gpu::Rows> rows) {
        return gpu::if_it_fits([&]() -> std::optional<Matches> {
            const std::vector<std::int64_t> gaps = rows->rows_with_gaps();
            rows->fill(gaps, 0);
            rows = model_.map.divisors.empty()
                       ? rows
                       : som::scaled_on_card(rows, weighting_of(model_.map));
            if (!rows) {
                return std::nullopt;
            }
            Matches matches{without(gaps, search_.on_card(*rows)), {}};
            if (by_centroid()) {
                matches.nearest = som::nearest_on_card(*rows, model_.habitats.centroids);
            }
            const std::vector<std::int64_t> indices = measured(0, matches.units);
            const std::vector<float> values = rows->download(indices);
            for (std::size_t at = 0; at < indices.size(); ++at) {
                measure(std::span(values).subspan(at * features_, features_),
                        matches.units[indices[at]]);
            }
            return matches;
        });
    }

    /// The mean distance to the best matching unit, over some thousands of evenly spread voxels.
    double quantization_error() const { return total_ / std::max(count_, 1.0); }

private:
    bool by_centroid() const { return model_.settings.assign == Assign::centroid; }

    static std::vector<std::int32_t> without(std::span<const std::int64_t> gaps,
                                             std::vector<std::int32_t> units) {
        for (const std::int64_t index : gaps) {
            units[index] = no_unit;
        }
        return units;
    }

    std::vector<std::int64_t> measured(std::int64_t first,
                                       std::span<const std::int32_t> units) const {
        std::vector<std::int64_t> indices;
        for (std::int64_t index = round_up(first, step_) - first; index < std::ssize(units);
             index += step_) {
            if (units[index] != no_unit) {
                indices.push_back(index);
            }
        }
        return indices;
    }

    void measure(std::span<const float> row, std::int32_t unit) {
        total_ += som::reference::distance_between(
            row, std::span(model_.map.trained.weights).subspan(unit * features_, features_),
            model_.settings.som.distance);
        ++count_;
    }

    const Model& model_;
    std::int64_t features_;
    int threads_;
    som::WinnerSearch search_;
    std::int64_t step_;
    double total_ = 0;
    double count_ = 0;
};

/// Labels the next voxels, whose matches start at `first`.
void paint(const Model& model, const Matches& matches, std::int64_t first,
           std::span<const std::int64_t> voxels, BoxWalker& walker, Labels& labels) {
    const auto units = std::span(matches.units).subspan(first, voxels.size());
    for (std::size_t row = 0; row < voxels.size(); ++row) {
        const std::int64_t place = walker.place_of(voxels[row]);
        std::uint8_t& label = labels.values.values()[place];
        if (units[row] == no_unit) {
            label = clustering::no_features_label;
        } else if (matches.nearest.empty()) {
            label = model.habitats.unit_habitat[units[row]];
        } else {
            label = static_cast<std::uint8_t>(matches.nearest[first + row].index + 1);
            labels.confidence.values()[place] = matches.nearest[first + row].confidence;
        }
    }
    labels.units.insert(labels.units.end(), units.begin(), units.end());
}

void label_voxels(const Model& model, const CaseFeatures& features, const Context& context,
                  Labels& labels) {
    const FeatureLayout& layout = features.layout();
    const som::Scaling scaling = case_scaling(
        model.map.scaling, own_statistics(features, model.settings, context), model.settings);
    const std::vector<double> smooth_mm = smoothing_on(layout.grid, model.map, model.settings);
    Matcher matcher(model, layout.voxels, context);
    std::shared_ptr<gpu::Rows> on_card = scaled_on_card(features, scaling, smooth_mm, context);
    const std::optional<Matches> all = on_card ? matcher.match(std::move(on_card)) : std::nullopt;
    std::optional<ScaledCase> streamed;
    if (!all) {
        streamed.emplace(features, scaling, smooth_mm, context);
    }
    BoxWalker walker(layout.grid.size, labels.box);
    const Progress progress = context.progress("label");
    std::vector<float> rows;
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        if (all) {
            paint(model, *all, first, voxels, walker, labels);
        } else {
            rows.resize(voxels.size() * layout.names.size());
            streamed->read(first, rows);
            paint(model, matcher.match(first, rows), 0, voxels, walker, labels);
        }
        progress(static_cast<double>(labels.units.size()) / static_cast<double>(layout.voxels));
    });
    labels.quantization_error = matcher.quantization_error();
}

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
    if (settings.assign == Assign::centroid) {
        labels.confidence = Volume<float>(labels.box.size);
    }
    const auto values = static_cast<double>(layout.voxels * std::ssize(layout.names));
    label_voxels(model, CappedFeatures(features, columns_of(settings)),
                 context.for_step(values * (2e-8 + 5e-11 * settings.som.lattice.units())), labels);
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
