#include "habitat/predict.hpp"

#include "habitat/box_walker.hpp"
#include "habitat/capped_features.hpp"
#include "habitat/cards.hpp"
#include "habitat/clusterer.hpp"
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
    /// Empty where the units decide.
    std::vector<som::Nearest> nearest;
};

/// Weighs rows of scaled features, and finds their best matching units and centroids.
class Matcher {
public:
    Matcher(const Model& model, std::int64_t voxels, const Context& context)
        : model_(model),
          features_(std::ssize(model.map.feature_names)),
          threads_(context.threads()),
          method_(sample_clusterer_of(model.settings)),
          settings_(method_.search(model.map.columns, model.settings)),
          search_(model.map.trained.weights, settings_, context.execution),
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
        return match_weighted(first, rows, gaps);
    }

    Matches match_weighted(std::int64_t first, std::span<const float> rows,
                           std::span<const std::int64_t> gaps) {
        Matches matches{without(gaps, search_(rows)), method_.assign(model_, rows, threads_)};
        for (const std::int64_t index : measured(first, matches.units)) {
            measure(rows.subspan(index * features_, features_), matches.units[index]);
        }
        if (!method_.assigns_by_centroid()) {
            std::ranges::transform(matches.nearest, matches.units.begin(), &som::Nearest::index);
            matches.units = without(gaps, std::move(matches.units));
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
            if (model_.settings.gives_confidence()) {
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
            settings_.distance);
        ++count_;
    }

    const Model& model_;
    std::int64_t features_;
    int threads_;
    const SampleClusterer& method_;
    som::Settings settings_;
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
        } else if (!model.settings.gives_confidence()) {
            label = model.habitats.unit_habitat[units[row]];
        } else {
            label = static_cast<std::uint8_t>(matches.nearest[first + row].index + 1);
            labels.confidence.values()[place] = matches.nearest[first + row].confidence;
        }
    }
    labels.units.insert(labels.units.end(), units.begin(), units.end());
}

/// Each voxel takes its supervoxel's match. Also sets the labels' supervoxels and quantization
/// error.
Matches match_supervoxels(const Model& model, const CaseFeatures& features,
                          const som::Scaling& scaling, const Context& context, Labels& labels) {
    clustering::Supervoxels found =
        supervoxels_of(features, scaling, model.map, model.settings, context);
    Matcher matcher(model, std::ssize(found.means) / std::ssize(model.map.feature_names), context);
    const Matches own = matcher.match_weighted(0, found.means, {});
    Matches matches;
    for (const std::int32_t supervoxel : found.of_voxel) {
        matches.units.push_back(supervoxel < 0 ? no_unit : own.units[supervoxel]);
        if (!own.nearest.empty()) {
            matches.nearest.push_back(own.nearest[std::max(supervoxel, 0)]);
        }
    }
    labels.supervoxels = std::move(found.of_voxel);
    labels.quantization_error = matcher.quantization_error();
    return matches;
}

void label_voxels(const Model& model, const CaseFeatures& features, const Context& context,
                  Labels& labels) {
    const FeatureLayout& layout = features.layout();
    const som::Scaling scaling = case_scaling(
        model.map.scaling, own_statistics(features, model.settings, context), model.settings);
    const std::vector<double> smooth_mm = smoothing_on(layout.grid, model.map, model.settings);
    Matcher matcher(model, layout.voxels, context);
    std::optional<Matches> all;
    if (model.settings.supervoxels) {
        all = match_supervoxels(model, features, scaling, context, labels);
    } else if (sample_clusterer_of(model.settings).assigns_by_centroid()) {
        std::shared_ptr<gpu::Rows> on_card = scaled_on_card(features, scaling, smooth_mm, context);
        all = on_card ? matcher.match(std::move(on_card)) : std::nullopt;
    }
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
    if (!model.settings.supervoxels) {
        labels.quantization_error = matcher.quantization_error();
    }
}

}  // namespace

Overlay Labels::overlay() const {
    // Only a resampled region is searched.
    return {input_grid, grid, box, input_region.empty() ? Mask() : values, input_region};
}

Volume<std::uint8_t> Labels::on_input_grid() const {
    return overlay().of<std::uint8_t>(values, 0);
}

Volume<std::int32_t> Labels::spread(std::span<const std::int32_t> by_row, int added,
                                    int outside) const {
    Volume<std::int32_t> result(box.size, outside);
    expect(std::ssize(by_row) == count_region(values, values.box()),
           "there is a number for each row");
    auto next = by_row.begin();
    for_each_in(values, values.box(),
                [&](Index3 at, std::int64_t /*index*/) { result[at] = *next++ + added; });
    return result;
}

void SampleClusterer::label(const Model& model, const CaseFeatures& features,
                            const Context& context, Labels& labels) const {
    const FeatureLayout& layout = features.layout();
    const Settings& settings = model.settings;
    const som::Settings own = search(model.map.columns, settings);
    if (model.map.rows != own.lattice.rows || model.map.columns != own.lattice.columns) {
        throw Error("the settings are not those that the model was trained with; take the model's");
    }
    const auto values = static_cast<double>(layout.voxels * std::ssize(layout.names));
    const CappedFeatures capped(borrowed(features), columns_of(settings));
    const auto sample = [&](const Execution& where) {
        std::vector<float> rows(std::min<std::int64_t>(layout.voxels, 256) * layout.names.size());
        capped.read_rows(0, 0, rows);
        model.map.scaling.apply(rows, 1);
        std::ranges::replace_if(rows, [](float value) { return !std::isfinite(value); }, 0);
        const std::vector<std::int32_t> units =
            som::WinnerSearch(model.map.trained.weights, own, where)(rows);
        return std::vector<float>(units.begin(), units.end());
    };
    run_step({LargeStep::Kind::labels, values * (2e-8 + 5e-11 * own.lattice.units()), sample},
             context, [&](const Context& there) {
                 labels.units.clear();
                 label_voxels(model, capped, there, labels);
             });
}

Labels predict(const Model& model, const CaseFeatures& features, const Context& context) {
    const FeatureLayout& layout = features.layout();
    const Settings& settings = model.settings;
    context.check();
    if (layout.names != model.map.feature_names || !layout.steps.empty() ||
        std::ssize(model.habitats.unit_habitat) !=
            std::int64_t{model.map.rows} * model.map.columns) {
        throw Error(
            "the features or the settings are not those that the model was trained with; extract "
            "them with the model's");
    }
    Labels labels{layout.grid, layout.input_grid, layout.picture,
                  Volume<std::uint8_t>(layout.picture.size), model.habitats.count};
    labels.input_region = features.read_input_region();
    context.hold(8 * layout.voxels +
                 (layout.is_sparse() ? 2 : 20) * voxel_count(layout.picture.size));
    labels.units.reserve(layout.voxels);
    if (settings.gives_confidence()) {
        labels.confidence = Volume<float>(labels.box.size);
    }
    const Clusterer& method = clusterer_of(settings);
    method.label(model, features, context, labels);
    method.refine(model, features, context, labels);
    return labels;
}

}  // namespace chasm::habitat
