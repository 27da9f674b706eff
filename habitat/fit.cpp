#include "habitat/fit.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "habitat/capped_features.hpp"
#include "habitat/cards.hpp"
#include "habitat/clusterer.hpp"
#include "habitat/pool.hpp"
#include "habitat/scaled_case.hpp"
#include "habitat/weights.hpp"
#include "som/on_card.hpp"

namespace chasm::habitat {
namespace {

RowFile file_in_memory(std::span<const float> table, std::int64_t features) {
    const std::int64_t count = std::ssize(table) / features;
    return {count,
            [=](const Context& /*any*/) -> ReadRows {
                return [=](std::int64_t first, std::span<float> rows) {
                    std::copy_n(&table[first * features], rows.size(), rows.begin());
                };
            },
            [=](const Context& there) {
                auto rows = gpu::make_rows(there.execution, count, static_cast<int>(features));
                if (rows) {
                    rows->upload(0, table);
                }
                return rows;
            }};
}

TrainingSet samples_of(std::vector<RowFile> files, const Map& map, const Settings& settings,
                       const Context& context) {
    return {std::move(files),
            static_cast<int>(map.feature_names.size()),
            settings.max_samples.value_or(som::all_samples),
            settings.som.seed,
            context,
            settings.balance == Balance::cases};
}

/// Its sample is two epochs of the same search on the first samples.
LargeStep training_step(const TrainingSet& samples, const Settings& settings) {
    const SampleClusterer& method = sample_clusterer_of(settings);
    const auto [core_seconds, least_on_card] = method.training_seconds(
        static_cast<double>(samples.count() * samples.features()), settings);
    // Finding supervoxels is the CPU's work.
    return {LargeStep::Kind::training, settings.supervoxels ? 0 : core_seconds,
            [&](const Execution& where) {
                std::vector<float> scratch;
                const som::SampleView first(
                    samples.read(0, std::min<std::int64_t>(samples.count(), 512), scratch),
                    samples.features());
                som::Settings brief =
                    method.search(settings.clustering.habitats.value_or(3), settings);
                brief.epochs = 2;
                brief.start = som::Start::samples;
                const som::Scaling scaling = som::fit_scaling(first, som::ScalingMethod::zscore, 1);
                return som::train(som::ScaledSource(first, scaling, 1), brief, where).weights;
            },
            least_on_card};
}

/// If the map has its scaling, the samples have it too, and lack only their weights. Else one is
/// fitted and applied.
void scale_and_train(const TrainingSet& samples, HeldSamples held, const Settings& settings,
                     const Context& context, Map& map) {
    const SampleClusterer& method = sample_clusterer_of(settings);
    const int threads = context.threads();
    const auto last_scaling = [&](const som::SampleSource& source) {
        if (map.scaling.center.empty()) {
            return map.scaling = scaling_for(source, settings.scaling, threads);
        }
        map.divisors = divisors_for(source, map, settings, threads);
        return weighting_of(map);
    };
    if (held.rows.empty()) {
        const som::SampleSource& source = held.stored ? std::as_const(*held.stored) : samples;
        const som::Scaling scaling = last_scaling(source);
        // On a card they are scaled once, and not for each of training's passes.
        const som::ScaledSource scaled(source, scaling, threads);
        const gpu::SharedRows on_card = scaled.on_card();
        on_card ? method.train(som::CardSamples(on_card), settings, context, map)
                : method.train(scaled, settings, context, map);
        return;
    }
    const som::SampleView view(held.rows, samples.features());
    last_scaling(view).apply(held.rows, threads);
    method.train(view, settings, context, map);
}

/// Reads the cases as the map has them so far: as they are, then centred, then also scaled and
/// smoothed.
class Training {
public:
    Training(CohortFeatures& cohort, const Settings& settings)
        : cohort_(cohort), settings_(settings), columns_(columns_of(settings)) {}

    Map run(const Context& context) {
        map_.feature_names = feature_names(settings_);
        require_room_for_map(settings_, columns_.size(), context);
        const std::vector<RowFile> files = survey(context);
        const TrainingSet drawn = samples_of(files, map_, settings_, context);
        require_samples(drawn.count());
        run_step(training_step(drawn, settings_), context,
                 [&, untrained = map_](const Context& there) {
                     map_ = untrained;
                     own_statistics_.clear();
                     train(samples_of(files, map_, settings_, there), there);
                 });
        return std::move(map_);
    }

private:
    SharedFeatures open(std::size_t index, const Context& context) const {
        return std::make_shared<CappedFeatures>(cohort_.open(index, context), columns_);
    }

    /// Calls `take(what work(features, index, context) returned)` for each case. The steps of a
    /// card share its rows, so they stay on this thread.
    template <class Work, class Take>
    void each_case(const Context& context, const Work& work, const Take& take) const {
        if (context.execution.backend == Backend::cuda) {
            for (std::size_t index = 0; index < cohort_.size(); ++index) {
                auto result = work(*open(index, context), index, context);
                take(result);
            }
            return;
        }
        map_cases(
            context, cohort_.size(), "",
            [&](std::size_t index, const Context& own) {
                return work(*open(index, own), index, own);
            },
            [&](std::size_t /*index*/, auto& result) { take(result); });
    }

    som::Scaling scaling_of(std::size_t index) const {
        return case_scaling(map_.scaling, own_statistics_.at(index), settings_);
    }

    std::vector<double> smoothing_of(const CaseFeatures& features) const {
        return map_.scaling.center.empty() ? std::vector<double>{}
                                           : smoothing_on(features.layout().grid, map_, settings_);
    }

    ReadRows reader_of(std::size_t index, const Context& context) const {
        const SharedFeatures features = open(index, context);
        const auto scaled = own_statistics_.empty()
                                ? nullptr
                                : std::make_shared<ScaledCase>(*features, scaling_of(index),
                                                               smoothing_of(*features), context);
        return [=](std::int64_t first, std::span<float> rows) {
            scaled ? scaled->read(first, rows) : features->read_rows(0, first, rows);
        };
    }

    gpu::SharedRows on_card(std::size_t index, const Context& context) const {
        const SharedFeatures features = open(index, context);
        return own_statistics_.empty()
                   ? rows_on_card(*features, context)
                   : scaled_on_card(*features, scaling_of(index), smoothing_of(*features), context);
    }

    /// Checks each case, counts its rows that have features, and notes its spacing in the map.
    std::vector<RowFile> survey(const Context& context) {
        std::vector<RowFile> files;
        each_case(
            context,
            [&](const CaseFeatures& features, std::size_t /*index*/, const Context& own) {
                const FeatureLayout& layout = features.layout();
                require_features(layout, map_);
                return std::pair(layout.grid.spacing, rows_of(features, own));
            },
            [&](const auto& found) {
                const std::size_t index = files.size();
                std::ranges::copy(found.first, std::back_inserter(map_.training_spacing));
                files.push_back(
                    {found.second.rows,
                     [this, index](const Context& own) { return reader_of(index, own); },
                     [this, index](const Context& own) { return on_card(index, own); },
                     found.second.usable});
            });
        return files;
    }

    /// Whether each case needs more than one scaling of all samples does.
    bool treats_cases() const {
        return settings_.scaling.per_case || settings_.scaling.smooth_mm > 0 ||
               settings_.supervoxels || settings_.scaling.method == som::ScalingMethod::coherence ||
               std::ranges::any_of(settings_.channels, [](const Channel& channel) {
                   return channel.center_cases || channel.weight != 1;
               });
    }

    /// Fits what must be known before the samples can be smoothed.
    void fit_scaling_first(TrainingSet& samples, const Context& context) {
        const som::ScalingMethod method = settings_.scaling.method;
        each_case(
            context,
            [&](const CaseFeatures& features, std::size_t /*index*/, const Context& own) {
                return own_statistics(features, settings_, own);
            },
            [&](const som::Scaling& own) { own_statistics_.push_back(own); });
        if (settings_.scaling.per_case) {
            const std::vector<double> zeros(columns_.size(), 0);
            const std::vector<double> ones(columns_.size(), 1);
            map_.scaling = {method, zeros, ones, zeros, ones};
            return;
        }
        with_held(samples, context, [&](const som::SampleSource& rows) {
            map_.scaling = scaling_for(rows, settings_.scaling, context.threads());
        });
        samples.close();
        if (method == som::ScalingMethod::coherence && cohort_.size() > 1) {
            TypicalRange range;
            each_case(
                context,
                [&](const CaseFeatures& features, std::size_t index, const Context& own) {
                    return TypicalRange::measure(features, scaling_of(index), own);
                },
                [&](const std::vector<float>& ends) { range.add(ends); });
            range.limit(map_.scaling);
        }
        if (method == som::ScalingMethod::coherence) {
            CoherenceSurvey coherence(settings_);
            each_case(
                context,
                [&](const CaseFeatures& features, std::size_t index, const Context& own) {
                    return coherence.measure(features, scaling_of(index), own);
                },
                [&](const std::vector<double>& measured) { coherence.add(measured); });
            coherence.conclude(map_);
        }
    }

    /// The scaling and the weights come from the voxels, and then each supervoxel is one sample.
    void train_on_supervoxels(TrainingSet& voxels, const Context& context) {
        const auto weigh = [&](const som::SampleSource& rows) {
            map_.divisors = divisors_for(rows, map_, settings_, context.threads());
        };
        map_.coherence.empty() ? weigh(voxels) : with_held(voxels, context, weigh);
        voxels.close();
        std::vector<std::vector<float>> means;
        std::vector<RowFile> files;
        each_case(
            context,
            [&](const CaseFeatures& features, std::size_t index, const Context& own) {
                return supervoxels_of(features, scaling_of(index), map_, settings_, own).means;
            },
            [&](const std::vector<float>& own) {
                files.push_back(file_in_memory(means.emplace_back(own), voxels.features()));
            });
        with_held(samples_of(files, map_, settings_, context), context,
                  [&](const som::SampleSource& rows) {
                      sample_clusterer_of(settings_).train(rows, settings_, context, map_);
                  });
    }

    void train(TrainingSet samples, const Context& context) {
        if (treats_cases()) {
            fit_scaling_first(samples, context);
        }
        if (settings_.supervoxels) {
            train_on_supervoxels(samples, context);
            return;
        }
        HeldSamples held(samples, context);
        if (held.rows.empty() && !held.stored) {
            held.stored = cohort_.store(samples);
        }
        samples.close();
        // Streamed rows must stay as they are while the map gets its scaling and its weights.
        Map trained = map_;
        scale_and_train(samples, std::move(held), settings_, context, trained);
        map_ = std::move(trained);
    }

    CohortFeatures& cohort_;
    const Settings& settings_;
    std::vector<Column> columns_;
    Map map_;
    std::vector<som::Scaling> own_statistics_;
};

}  // namespace

std::int64_t samples_that_fit(int features, const Context& context) {
    return context.memory_bytes * 3 / 4 / som::training_bytes_per_sample(features);
}

void require_room_for_map(const Settings& settings, std::size_t features, const Context& context) {
    context.require_memory(som::map_bytes(settings.som, static_cast<int>(features)), "the map",
                           "choose fewer units or features");
}

Map train_map(CohortFeatures& cohort, const Settings& settings, const Context& context) {
    validate(settings);
    return clusterer_of(settings).fit_cohort(cohort, settings, context);
}

Map SampleClusterer::fit_cohort(CohortFeatures& cohort, const Settings& settings,
                                const Context& context) const {
    return Training(cohort, settings).run(context);
}

void require_features(const FeatureLayout& layout, const Map& map) {
    if (layout.names != map.feature_names || !layout.steps.empty()) {
        throw Error("a case has other features than the settings ask for; extract them again");
    }
}

void require_samples(std::int64_t count) {
    if (count == 0) {
        throw Error(
            "no voxel of the region has a pair in its window, so there is nothing to train on; use "
            "a larger region, a shorter haralick.distance, or haralick.masked false");
    }
}

Map train_map(std::span<const float> table, const std::vector<std::string>& names,
              const Settings& settings, const Context& context) {
    expect(!names.empty() && table.size() % names.size() == 0,
           "the table has a column for each name");
    if (settings.scaling.method == som::ScalingMethod::coherence) {
        throw UsageError(
            "coherence scaling needs images, and the rows of a table have no neighbors; choose "
            "another scaling.method");
    }
    if (settings.method == Method::thresholds) {
        throw UsageError(
            "thresholds cut the channels of images; for a table, choose another clustering.method");
    }
    require_room_for_map(settings, names.size(), context);
    Map map;
    map.feature_names = names;
    const TrainingSet samples =
        samples_of({file_in_memory(table, std::ssize(names))}, map, settings, context);
    if (samples.count() == 0) {
        throw Error("the table has no row of finite numbers to train on");
    }
    run_step(training_step(samples, settings), context, [&, untrained = map](const Context& there) {
        scale_and_train(samples, {samples, there}, settings, there, map = untrained);
    });
    return map;
}

clustering::Habitats cluster_units(const Map& map, const Settings& settings, const Context& context,
                                   std::vector<clustering::Merge> known_tree) {
    context.progress("cluster")(0);
    clustering::Habitats habitats =
        clusterer_of(settings).cluster(map, settings, context, std::move(known_tree));
    context.progress("cluster")(1);
    return habitats;
}

}  // namespace chasm::habitat
