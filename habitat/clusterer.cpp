#include "habitat/clusterer.hpp"

#include <fmt/format.h>

#include "habitat/adaptive/method.hpp"
#include "habitat/coherence.hpp"
#include "habitat/thresholds.hpp"
#include "habitat/trust.hpp"
#include "som/winners.hpp"

namespace chasm::habitat {
namespace {

/// A uniform lesion that keeps to one habitat divides nothing.
bool is_divided_noise(const Description& description) {
    const RegionSummary& whole = description.whole;
    return description.coherence < least_coherence &&
           10 * std::ranges::max(whole.habitats, {}, &HabitatSummary::voxels).voxels <
               9 * whole.voxels;
}

/// A self-organizing map, whose units Ward's method groups.
class SomWard final : public SampleClusterer {
public:
    void train(const som::SampleSource& samples, const Settings& settings, const Context& context,
               Map& map) const override {
        map.rows = settings.som.lattice.rows;
        map.columns = settings.som.lattice.columns;
        map.trained =
            som::train(samples, settings.som, context.execution,
                       samples_that_fit(samples.features(), context), context.progress("som"));
    }

    /// Online training is one chain of steps, which a card does no quicker.
    std::pair<double, double> training_seconds(double values,
                                               const Settings& settings) const override {
        const double epochs = settings.som.mode == som::Mode::batch ? settings.som.epochs : 0;
        const double share = settings.som.sampling == som::Sampling::growing ? 0.25 : 1;
        return {2.5e-11 * share * values * settings.som.lattice.units() * epochs,
                2e-3 + 1e-4 * epochs};
    }

    bool trains_for_count() const override { return false; }

    std::string summary(const Map& map) const override {
        return fmt::format("{} x {} units", map.rows, map.columns);
    }

    clustering::Habitats cluster(const Map& map, const Settings& settings, const Context& context,
                                 std::vector<clustering::Merge> known_tree) const override {
        return clustering::find_habitats(map.trained.weights, map.trained.hits, settings.clustering,
                                         context.threads(), context.progress("cluster"),
                                         std::move(known_tree));
    }

    std::vector<OtherCount> other_counts(const Model& model,
                                         const Context& context) const override {
        std::vector<OtherCount> counts;
        for (clustering::CountEvidence& own : clustering::evidence_for_counts(
                 model.map.trained.weights, model.map.trained.hits, model.settings.clustering,
                 model.habitats.merges, [&](double /*share*/) { context.check(); })) {
            counts.push_back({std::move(own)});
        }
        return counts;
    }

    som::Settings search(int /*units*/, const Settings& settings) const override {
        return settings.som;
    }
};

/// See habitat/adaptive/.
class Adaptive final : public Clusterer {
public:
    Map fit_cohort(CohortFeatures& cohort, const Settings& settings,
                   const Context& context) const override {
        return adaptive::train(cohort, settings, context);
    }

    bool trains_for_count() const override { return true; }

    std::string summary(const Map& map) const override {
        return fmt::format("adaptive with {} centre{}", map.columns, map.columns == 1 ? "" : "s");
    }

    std::vector<OtherCount> other_counts(const Model& model,
                                         const Context& /*context*/) const override {
        std::vector<OtherCount> counts;
        for (int count = clustering::least_automatic_count;
             count <= clustering::most_automatic_count; ++count) {
            counts.push_back({{count, {}, {NAN, NAN, NAN, NAN}},
                              std::nullopt,
                              model.map.adaptation.spectrum.at(count - 2)});
        }
        return counts;
    }

    void label(const Model& model, const CaseFeatures& features, const Context& context,
               Labels& labels) const override {
        adaptive::label(model, features, context, labels);
    }

    bool compares_levels() const override { return true; }

    void judge(const Model& model, const CaseFeatures& features, const Context& context,
               Description& description) const override {
        description.split_agreement = adaptive::split_agreement(model, features, context);
        description.divides_noise = model.map.adaptation.found.verdict == Verdict::one &&
                                    is_divided_noise(description) &&
                                    !(description.split_agreement >= least_split_agreement);
    }
};

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): a map with a tree takes it over.
clustering::Habitats Clusterer::cluster(const Map& map, const Settings& /*settings*/,
                                        const Context& /*context*/,
                                        std::vector<clustering::Merge> /*known_tree*/) const {
    const std::vector<float>& centres = map.trained.weights;
    const std::vector<double> weights(map.columns, 1);
    clustering::Habitats habitats{map.columns,
                                  {},
                                  {centres.begin(), centres.end()},
                                  {},
                                  clustering::ward({centres, weights}, 1),
                                  map.count_scores};
    for (int unit = 0; unit < map.columns; ++unit) {
        habitats.unit_habitat.push_back(static_cast<std::uint8_t>(unit + 1));
        habitats.tree_units.push_back(unit);
    }
    return habitats;
}
// NOLINTEND(performance-unnecessary-value-param)

std::vector<som::Nearest> SampleClusterer::assign(const Model& model, std::span<const float> rows,
                                                  int /*threads*/) const {
    const std::size_t features = model.map.feature_names.size();
    std::vector<som::Nearest> nearest;
    for (std::size_t row = 0; row < rows.size() && model.settings.gives_confidence();
         row += features) {
        nearest.push_back(som::nearest_centroid(&rows[row], model.habitats.centroids.data(),
                                                model.habitats.count, static_cast<int>(features)));
    }
    return nearest;
}

void Clusterer::refine(const Model& model, const CaseFeatures& /*features*/,
                       const Context& /*context*/, Labels& labels) const {
    const Settings& settings = model.settings;
    const bool may_lose_confidence = settings.min_component > 1 && settings.gives_confidence();
    const Volume<std::uint8_t> nearest =
        may_lose_confidence ? labels.values : Volume<std::uint8_t>();
    clustering::remove_small_pieces(labels.values, settings.min_component, settings.small_pieces);
    for_each_in(nearest, nearest.box(), [&](Index3 at, std::int64_t /*index*/) {
        labels.confidence[at] = nearest[at] == labels.values[at] ? labels.confidence[at] : 0;
    });
}

void Clusterer::judge(const Model& model, const CaseFeatures& /*features*/,
                      const Context& /*context*/, Description& description) const {
    // With other features and scalings, real lesions can have so little coherence too.
    description.divides_noise =
        model.settings.weighs_by_coherence() && is_divided_noise(description);
}

const Clusterer& clusterer_of(const Settings& settings) {
    static const SomWard som_ward;
    static const Adaptive adapting;
    switch (settings.method) {
        case Method::kmeans:
            return kmeans_clusterer();
        case Method::gmm:
            return mixture_clusterer();
        case Method::adaptive:
            return adapting;
        case Method::thresholds:
            return thresholds_clusterer();
        case Method::som_ward:
            break;
    }
    return som_ward;
}

const SampleClusterer& sample_clusterer_of(const Settings& settings) {
    const auto* method = dynamic_cast<const SampleClusterer*>(&clusterer_of(settings));
    if (method == nullptr) {
        throw UsageError(
            "this clustering.method needs images, and the rows of a table have no neighbors; "
            "choose another");
    }
    return *method;
}

std::vector<std::int32_t> best_units(const Model& model, std::span<const float> rows,
                                     const Execution& execution) {
    const SampleClusterer& method = sample_clusterer_of(model.settings);
    if (method.assigns_by_centroid()) {
        return som::WinnerSearch(model.map.trained.weights,
                                 method.search(model.map.columns, model.settings), execution)(rows);
    }
    std::vector<std::int32_t> units;
    std::ranges::transform(method.assign(model, rows, execution.threads), std::back_inserter(units),
                           &som::Nearest::index);
    return units;
}

}  // namespace chasm::habitat
