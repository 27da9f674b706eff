#include "habitat/fit.hpp"

#include <map>

#include "habitat/features.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/training_set.hpp"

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

/// Unless the map has its scaling, which the samples then have already, one is fitted and applied.
void train(const TrainingSet& samples, const Settings& settings, const Context& context, Map& map) {
    const int threads = context.threads();
    const auto scaling_for = [&](const som::SampleSource& source) {
        return map.scaling.center.empty()
                   ? map.scaling = som::fit_scaling(source, settings.scaling.method, threads)
                   : som::Scaling{};
    };
    if (const std::int64_t fitting = samples_that_fit(samples.features(), context);
        samples.count() > fitting) {
        const som::Scaling scaling = scaling_for(samples);
        map.trained = som::train(som::ScaledSource(samples, scaling, threads), settings.som,
                                 context.execution, fitting, context.progress("som"));
        return;
    }
    std::vector<float> rows;
    samples.read(0, samples.count(), rows);
    const som::SampleView view(rows, samples.features());
    scaling_for(view).apply(rows, threads);
    map.trained = som::train(view, settings.som, context.execution, som::all_samples,
                             context.progress("som"));
}

}  // namespace

std::int64_t samples_that_fit(int features, const Context& context) {
    return context.memory_bytes * 3 / 4 / som::training_bytes_per_sample(features);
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
    train(samples, settings, context, map);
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
    const TrainingSet samples(1, all, static_cast<int>(names.size()),
                              settings.max_samples.value_or(som::all_samples), settings.som.seed,
                              context);
    if (samples.count() == 0) {
        throw Error("the table has no row of finite numbers to train on");
    }
    Map map = untrained_map(settings, names);
    train(samples, settings, context, map);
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
