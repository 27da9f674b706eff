#include "habitat/fit.hpp"

#include <utility>

#include "habitat/capped_features.hpp"
#include "habitat/centres.hpp"
#include "habitat/scaled_cohort.hpp"
#include "habitat/training_set.hpp"
#include "habitat/weights.hpp"
#include "som/on_card.hpp"
#include "som/start.hpp"
#include "som/winners.hpp"

namespace chasm::habitat {
namespace {

/// Checks each case, counts its rows that have features, and notes its spacing in the map.
std::vector<RowFile> survey_cases(CohortFeatures& cohort, const Context& context, Map& map) {
    const auto file_of = [&cohort](std::size_t index, std::int64_t rows) {
        RowFile file =
            rows_of([&cohort, index]() -> const CaseFeatures& { return cohort.open(index); }, rows);
        file.name = [&cohort, index] { return cohort.digest(index); };
        return file;
    };
    const auto survey = [&](std::size_t index) {
        const CaseFeatures& features = cohort.open(index);
        const FeatureLayout& layout = features.layout();
        if (layout.names != map.feature_names || !layout.steps.empty()) {
            throw Error("a case has other features than the settings ask for; extract them again");
        }
        std::vector<double> numbers(layout.grid.spacing.begin(), layout.grid.spacing.end());
        numbers.push_back(static_cast<double>(layout.voxels));
        std::ranges::copy(
            count_usable(file_of(index, layout.voxels), static_cast<int>(layout.names.size()),
                         features.card_rows(), context),
            std::back_inserter(numbers));
        return bytes_of(numbers);
    };
    std::vector<RowFile> files;
    cases_of(cohort, true,
             context)({survey, [&](std::size_t index, const std::string& bytes) {
                           const std::vector<double> numbers = values_in<double>(bytes);
                           map.training_spacing.insert(map.training_spacing.end(), numbers.begin(),
                                                       numbers.begin() + 3);
                           files.push_back(file_of(index, static_cast<std::int64_t>(numbers[3])));
                           files.back().usable.assign(numbers.begin() + 4, numbers.end());
                       }});
    return files;
}

/// Online training is one chain of steps, which a card does no quicker.
Context for_training(const TrainingSet& samples, const Settings& settings, const Context& context) {
    const auto values = static_cast<double>(samples.count() * samples.features());
    if (settings.method != Method::som_ward || settings.supervoxels) {
        // About ten rounds, which mostly add up. A mixture's rounds and supervoxels are the CPU's
        // work.
        return context.for_step(
            settings.method == Method::kmeans && !settings.supervoxels ? 2e-8 * values : 0, 5e-3);
    }
    const double epochs = settings.som.mode == som::Mode::batch ? settings.som.epochs : 0;
    return context.for_step(2.5e-11 * (values * settings.som.lattice.units()) * epochs,
                            2e-3 + 1e-4 * epochs);
}

Map untrained_map(const Settings& settings, std::vector<std::string> names) {
    return {settings.som.lattice.rows, settings.som.lattice.columns, std::move(names), {}, {}, {}};
}

void train_on(const som::SampleSource& samples, const Settings& settings, const Context& context,
              Map& map) {
    if (settings.method != Method::som_ward) {
        train_centres(samples, settings, context, map);
        return;
    }
    map.trained =
        som::train(samples, settings.som, context.execution,
                   samples_that_fit(samples.features(), context), context.progress("som"));
}

RowFile file_in_memory(std::span<const float> table, std::int64_t features,
                       std::function<std::string()> name) {
    const std::int64_t count = std::ssize(table) / features;
    return {std::move(name), count,
            [=](std::int64_t first, std::span<float> rows) {
                std::copy_n(&table[first * features], rows.size(), rows.begin());
            },
            [=](const Context& placed) {
                auto rows = gpu::make_rows(placed.execution, count, static_cast<int>(features));
                if (rows) {
                    rows->upload(0, table);
                }
                return rows;
            }};
}

/// The scaling and the weights come from the voxels, and then each supervoxel is one sample.
void train_on_supervoxels(const TrainingSet& voxels, CohortFeatures& cohort, ScaledCohort& scaled,
                          const Settings& settings, const Context& context, Map& map) {
    if (map.coherence.empty()) {
        map.divisors = divisors_for(voxels, map, settings, context.threads());
    } else {
        with_held(voxels, cases_of(cohort, false, context), context,
                  [&](const som::SampleSource& rows) {
                      map.divisors = divisors_for(rows, map, settings, context.threads());
                  });
    }
    scaled.close();
    std::vector<std::vector<float>> means;
    cases_of(cohort, false, context)({[&](std::size_t index) {
                                          return bytes_of(supervoxels_of(cohort.open(index),
                                                                         scaled.scaling_of(index),
                                                                         map, settings, context)
                                                              .means);
                                      },
                                      [&](std::size_t /*index*/, const std::string& bytes) {
                                          means.push_back(values_in<float>(bytes));
                                      }});
    const auto open = [&](std::size_t index) {
        return file_in_memory(means[index], voxels.features(),
                              [&cohort, index] { return cohort.digest(index); });
    };
    const TrainingSet samples(means.size(), open, voxels.features(),
                              settings.max_samples.value_or(som::all_samples), settings.som.seed,
                              context, settings.balance == Balance::cases);
    with_held(samples, {}, context,
              [&](const som::SampleSource& rows) { train_on(rows, settings, context, map); });
}

/// If the map has its scaling, the samples have it too, and lack only their weights. Else one is
/// fitted and applied.
void train(const TrainingSet& samples, HeldSamples held, const Settings& settings,
           const Context& context, Map& map) {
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
        on_card ? train_on(som::CardSamples(on_card), settings, context, map)
                : train_on(scaled, settings, context, map);
        return;
    }
    const som::SampleView view(held.rows, samples.features());
    last_scaling(view).apply(held.rows, threads);
    train_on(view, settings, context, map);
}

}  // namespace

std::int64_t samples_that_fit(int features, const Context& context) {
    return context.memory_bytes * 3 / 4 / som::training_bytes_per_sample(features);
}

void require_room_for_map(const Settings& settings, std::size_t features, const Context& context) {
    context.require_memory(som::map_bytes(settings.som, static_cast<int>(features)), "the map",
                           "choose fewer units or features");
}

som::Settings search_settings(const Map& map, const Settings& settings) {
    return settings.method == Method::som_ward ? settings.som : som::row_of_centres(map.columns);
}

std::vector<std::int32_t> best_units(const Map& map, const Settings& settings,
                                     std::span<const float> rows, const Execution& execution) {
    return map.mixture.shares.empty()
               ? som::WinnerSearch(map.trained.weights, search_settings(map, settings),
                                   execution)(rows)
               : som::posteriors_of(map.mixture, rows, execution.threads).components;
}

std::string map_revisions(const Settings& settings, std::size_t features) {
    return settings.som.start == som::Start::pca && features > som::most_features_for_all_axes
               ? " two axes 2"
               : "";
}

Map train_map(CohortFeatures& cases, const Settings& settings, const Context& given) {
    validate(settings);
    CappedCohort cohort(cases, settings);
    Map map = untrained_map(settings, feature_names(settings));
    const std::size_t features = map.feature_names.size();
    require_room_for_map(settings, features, given);
    std::vector<RowFile> files = survey_cases(cohort, given, map);
    const auto open = [&](std::size_t index) { return std::move(files[index]); };
    TrainingSet samples(cohort.size(), open, static_cast<int>(features),
                        settings.max_samples.value_or(som::all_samples), settings.som.seed, given,
                        settings.balance == Balance::cases);
    if (samples.count() == 0) {
        throw Error(
            "no voxel of the region has a pair in its window, so there is nothing to train on; use "
            "a larger region, a shorter haralick.distance, or haralick.masked false");
    }
    const Context context = for_training(samples, settings, given);
    ScaledCohort scaled(cohort, map, settings, context);
    if (treats_cases(settings)) {
        for (std::size_t index = 0; index < cohort.size(); ++index) {
            samples.read_with(
                index,
                [&, index](std::int64_t first, std::span<float> rows) {
                    scaled.read(index, first, rows);
                },
                [&, index](const Context& /*same*/) { return scaled.on_card(index); });
        }
        fit_scaling_first(samples, cohort, scaled, settings, context, map);
    }
    if (settings.supervoxels) {
        train_on_supervoxels(samples, cohort, scaled, settings, context, map);
        return map;
    }
    HeldSamples held(samples, cases_of(cohort, !treats_cases(settings), context), context);
    if (held.rows.empty() && !held.stored) {
        held.stored = cohort.store(samples);
    }
    scaled.close();
    train(samples, std::move(held), settings, context, map);
    return map;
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
    const auto all = [&](std::size_t /*only*/) {
        return file_in_memory(table, std::ssize(names), [] { return "table"; });
    };
    require_room_for_map(settings, names.size(), context);
    const TrainingSet samples(1, all, static_cast<int>(names.size()),
                              settings.max_samples.value_or(som::all_samples), settings.som.seed,
                              context);
    if (samples.count() == 0) {
        throw Error("the table has no row of finite numbers to train on");
    }
    Map map = untrained_map(settings, names);
    const Context placed = for_training(samples, settings, context);
    train(samples, {samples, {}, placed}, settings, placed, map);
    return map;
}

clustering::Habitats cluster_units(const Map& map, const Settings& settings, const Context& context,
                                   std::vector<clustering::Merge> known_tree) {
    const Progress progress = context.progress("cluster");
    progress(0);
    if (settings.method != Method::som_ward) {
        return habitats_of_centres(map);
    }
    clustering::Habitats habitats =
        clustering::find_habitats(map.trained.weights, map.trained.hits, settings.clustering,
                                  context.threads(), progress, std::move(known_tree));
    progress(1);
    return habitats;
}

}  // namespace chasm::habitat
