#include "habitat/fit.hpp"

#include <map>
#include <utility>

#include "habitat/features.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/training_set.hpp"
#include "som/start.hpp"

namespace chasm::habitat {
namespace {

/// Scales and smooths whichever case is open.
class ScaledCohort {
public:
    ScaledCohort(CohortFeatures& cohort, const ScalingSettings& settings, const Context& context)
        : cohort_(cohort), settings_(settings), context_(context) {}

    void read(std::size_t index, const som::Scaling& pooled, std::int64_t first,
              std::span<float> rows) {
        if (!scaled_ || index != open_) {
            scaled_.reset();
            const CaseFeatures& features = cohort_.open(open_ = index);
            if (settings_.per_case && !own_scalings_.contains(index)) {
                own_scalings_[index] = own_scaling(features, settings_.method, context_);
            }
            scaled_.emplace(features, settings_.per_case ? own_scalings_[index] : pooled,
                            settings_.smooth_mm, context_);
        }
        scaled_->read(first, rows);
    }

    void close() { scaled_.reset(); }

private:
    CohortFeatures& cohort_;
    const ScalingSettings& settings_;
    const Context& context_;
    std::size_t open_ = 0;
    std::optional<ScaledCase> scaled_;
    std::map<std::size_t, som::Scaling> own_scalings_;
};

Map untrained_map(const Settings& settings, std::vector<std::string> names) {
    return {settings.som.lattice.rows, settings.som.lattice.columns, std::move(names), {}, {}, {}};
}

/// All samples, read once: in memory if they fit, or else wherever the cohort stores them.
struct HeldSamples {
    std::vector<float> rows;
    std::unique_ptr<som::SampleSource> stored;

    HeldSamples(const TrainingSet& samples, CohortFeatures* cohort, const Context& context) {
        if (samples.count() <= samples_that_fit(samples.features(), context)) {
            samples.read(0, samples.count(), rows);
        } else if (cohort != nullptr) {
            stored = cohort->store(samples);
        }
    }
};

/// Unless the map has its scaling, which the samples then have already, one is fitted and applied.
void train(const TrainingSet& samples, HeldSamples held, const Settings& settings,
           const Context& context, Map& map) {
    const int threads = context.threads();
    const auto scaling_for = [&](const som::SampleSource& source) {
        return map.scaling.center.empty()
                   ? map.scaling = som::fit_scaling(source, settings.scaling.method, threads)
                   : som::Scaling{};
    };
    if (held.rows.empty()) {
        const som::SampleSource& source = held.stored ? std::as_const(*held.stored) : samples;
        const som::Scaling scaling = scaling_for(source);
        map.trained =
            som::train(som::ScaledSource(source, scaling, threads), settings.som, context.execution,
                       samples_that_fit(samples.features(), context), context.progress("som"));
        return;
    }
    const som::SampleView view(held.rows, samples.features());
    scaling_for(view).apply(held.rows, threads);
    map.trained = som::train(view, settings.som, context.execution, som::all_samples,
                             context.progress("som"));
}

}  // namespace

std::int64_t samples_that_fit(int features, const Context& context) {
    return context.memory_bytes * 3 / 4 / som::training_bytes_per_sample(features);
}

void require_room_for_map(const Settings& settings, std::size_t features, const Context& context) {
    context.require_memory(som::map_bytes(settings.som, static_cast<int>(features)), "the map",
                           "choose fewer units or features");
}

std::string map_revisions(const Settings& settings, std::size_t features) {
    return settings.som.start == som::Start::pca && features > som::most_features_for_all_axes
               ? " two axes 2"
               : "";
}

Map train_map(CohortFeatures& cohort, const Settings& settings, const Context& context) {
    validate(settings);
    Map map = untrained_map(settings, feature_names(settings));
    const std::size_t features = map.feature_names.size();
    const auto open = [&](std::size_t index) {
        const FeatureLayout& layout = cohort.open(index).layout();
        if (layout.names != map.feature_names || !layout.steps.empty()) {
            throw Error("a case has other features than the settings ask for; extract them again");
        }
        map.training_spacing.insert(map.training_spacing.end(), layout.grid.spacing.begin(),
                                    layout.grid.spacing.end());
        return RowFile{[&cohort, index] { return cohort.digest(index); }, layout.voxels,
                       [&cohort, index](std::int64_t first, std::span<float> rows) {
                           cohort.open(index).read_rows(0, first, rows);
                       }};
    };
    require_room_for_map(settings, features, context);
    TrainingSet samples(cohort.size(), open, static_cast<int>(features),
                        settings.max_samples.value_or(som::all_samples), settings.som.seed,
                        context);
    if (samples.count() == 0) {
        throw Error(
            "no voxel of the region has a pair in its window, so there is nothing to train on; use "
            "a larger region, a shorter haralick.distance, or haralick.masked false");
    }
    if (settings.scaling.per_case) {
        const std::vector<double> zeros(features, 0);
        const std::vector<double> ones(features, 1);
        map.scaling = {settings.scaling.method, zeros, ones, zeros, ones};
    } else if (settings.scaling.smooth_mm > 0) {
        map.scaling = fit_scaling_within_memory(samples, settings.scaling.method, context);
    }
    ScaledCohort scaled(cohort, settings.scaling, context);
    for (std::size_t index = 0; index < cohort.size() && !map.scaling.center.empty(); ++index) {
        samples.read_with(index, [&, index](std::int64_t first, std::span<float> rows) {
            scaled.read(index, map.scaling, first, rows);
        });
    }
    HeldSamples held(samples, &cohort, context);
    scaled.close();
    train(samples, std::move(held), settings, context, map);
    return map;
}

Map train_map(std::span<const float> table, const std::vector<std::string>& names,
              const Settings& settings, const Context& context) {
    expect(!names.empty() && table.size() % names.size() == 0,
           "the table has a column for each name");
    const auto all = [&](std::size_t /*only*/) {
        return RowFile{[] { return "table"; }, std::ssize(table) / std::ssize(names),
                       [&](std::int64_t first, std::span<float> rows) {
                           std::copy_n(&table[first * names.size()], rows.size(), rows.begin());
                       }};
    };
    require_room_for_map(settings, names.size(), context);
    const TrainingSet samples(1, all, static_cast<int>(names.size()),
                              settings.max_samples.value_or(som::all_samples), settings.som.seed,
                              context);
    if (samples.count() == 0) {
        throw Error("the table has no row of finite numbers to train on");
    }
    Map map = untrained_map(settings, names);
    train(samples, {samples, nullptr, context}, settings, context, map);
    return map;
}

clustering::Habitats cluster_units(const Map& map, const Settings& settings, const Context& context,
                                   std::vector<clustering::Merge> known_tree) {
    const Progress progress = context.progress("cluster");
    progress(0);
    clustering::Habitats habitats =
        clustering::find_habitats(map.trained.weights, map.trained.hits, settings.clustering,
                                  context.threads(), progress, std::move(known_tree));
    progress(1);
    return habitats;
}

}  // namespace chasm::habitat
