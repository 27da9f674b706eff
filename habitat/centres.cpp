#include "habitat/centres.hpp"

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "clustering/partition.hpp"
#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "som/winners.hpp"

namespace chasm::habitat {
namespace {

// Released models depend on these numbers. docs/methods.md gives the method.
constexpr std::int64_t survey_samples = 4096;
constexpr std::int64_t start_samples = 16384;
constexpr std::int64_t draft_values = 1 << 22;
constexpr int usual_starts = 10;
/// Of a round's squared moves, over the features' mean variance.
constexpr double settled_moves = 2e-5;
constexpr double settled_likelihood = 1e-4;
constexpr double variance_floor = 1e-6;

std::int64_t distinct_rows(std::span<const float> rows, std::size_t features, std::size_t enough) {
    std::set<std::vector<float>> seen;
    for (std::size_t at = 0; at < rows.size() && seen.size() < enough; at += features) {
        seen.emplace(&rows[at], &rows[at] + features);
    }
    return std::ssize(seen);
}

/// For work on too few samples for a card.
Execution on_host(const Context& context, int threads) {
    return {context.execution.backend == Backend::reference ? Backend::reference : Backend::cpu,
            threads};
}

/// Starts compete on few samples, the better ones again on more, and only the best takes all.
class CentreSearch {
public:
    /// `drawn` are some of the samples, or all, in a random order.
    CentreSearch(const som::SampleSource& all, std::span<const float> drawn,
                 const Settings& settings, const Context& context)
        : all_(all),
          drawn_(drawn),
          features_(all.features()),
          settings_(settings),
          context_(context),
          floors_(som::fit_scaling(first(start_samples), som::ScalingMethod::zscore, 1).spread) {
        for (double& value : floors_) {
            tolerance_ +=
                all.count() > start_samples ? settled_moves * value * value / features_ : 0;
            value = variance_floor * (value > 0 ? value * value : 1);
        }
    }

    void fit(int count, Map& map) const {
        require_distinct(count);
        std::vector<float> centres = best_start(count);
        const std::int64_t chunk = samples_that_fit(features_, context_);
        map.rows = 1;
        map.columns = count;
        if (settings_.method == Method::kmeans) {
            map.trained = som::move_centres(all_, std::move(centres), tolerance_,
                                            context_.execution, chunk, context_.progress("som"));
            sort_by_hits(map);
            return;
        }
        som::MixtureFit found{
            som::mixture_around(first(start_samples), centres, floors_, context_.threads()), 0, {}};
        const auto improve = [&](const som::SampleSource& samples) {
            found = som::fit_mixture(samples, found.mixture, floors_, settled_likelihood,
                                     context_.threads(), context_.progress("som"));
        };
        for (const std::int64_t size : drafts()) {
            improve(first(size));
        }
        if (all_.count() > drafts().back()) {
            improve(all_);
        }
        map.mixture = std::move(found.mixture);
        map.trained =
            som::move_centres(all_, {map.mixture.means.begin(), map.mixture.means.end()},
                              std::nullopt, context_.execution, chunk, context_.progress("som"));
        map.trained.hits = found.hits;
        sort_by_hits(map);
    }

private:
    std::span<const float> rows_of_first(std::int64_t samples) const {
        return drawn_.first(std::min<std::size_t>(samples * features_, drawn_.size()));
    }
    som::SampleView first(std::int64_t samples) const {
        return {rows_of_first(samples), features_};
    }

    std::vector<std::int64_t> drafts() const {
        const std::int64_t most = std::ssize(drawn_) / features_;
        return most > start_samples ? std::vector{start_samples, most} : std::vector{most};
    }

    void require_distinct(int count) const {
        if (const std::int64_t distinct =
                distinct_rows(rows_of_first(start_samples), features_, count);
            distinct < count) {
            throw Error(
                distinct == 1
                    ? "all samples look alike, so there are no habitats to find; check that the "
                      "image is not constant in the region, and that bins are not too wide"
                    : fmt::format("there are only {} distinct samples for {} habitats; lower "
                                  "clustering.habitats, or take more voxels or supervoxels",
                                  distinct, count));
        }
    }

    std::vector<float> seeded_start(int count, std::int64_t start) const {
        const std::vector<double> weights(first(start_samples).count(), 1);
        const clustering::Partition seeded = clustering::drawn_partition(
            {rows_of_first(start_samples), weights}, count,
            Random(settings_.clustering.seed).stream("restarts").stream(start),
            2 + static_cast<int>(portable::log(count)));
        std::vector<float> centres;
        for (int cluster = 0; cluster < count; ++cluster) {
            std::ranges::copy(seeded.centroid(cluster), std::back_inserter(centres));
        }
        return centres;
    }

    /// Returns the sum of squares that is left.
    double settle(std::vector<float>& centres, std::int64_t samples) const {
        const Execution host = on_host(context_, 1);
        centres = som::move_centres(first(samples), std::move(centres), tolerance_, host).weights;
        const std::span<const float> rows = rows_of_first(samples);
        const auto count = static_cast<int>(centres.size() / features_);
        double squares = 0;
        std::size_t at = 0;
        for (const std::int32_t unit :
             som::WinnerSearch(centres, som::row_of_centres(count), host)(rows)) {
            squares += clustering::squared_distance(
                rows.subspan(at++ * features_, features_),
                std::span(centres).subspan(std::size_t{1} * unit * features_, features_));
        }
        return squares;
    }

    std::vector<float> best_start(int count) const {
        std::vector<std::pair<double, std::vector<float>>> starts(
            settings_.clustering.restarts > 0 ? settings_.clustering.restarts : usual_starts);
        const int threads = context_.threads();
        for (const std::int64_t size : drafts()) {
            // Between batches, so that a signal is heard.
            for (std::int64_t done = 0; done < std::ssize(starts); done += threads) {
                context_.check();
                parallel_for(std::min<std::int64_t>(threads, std::ssize(starts) - done), threads,
                             [&](std::int64_t own, int /*worker*/) {
                                 auto& [squares, centres] = starts[done + own];
                                 centres =
                                     centres.empty() ? seeded_start(count, done + own) : centres;
                                 squares = settle(centres, size);
                             });
            }
            std::ranges::sort(starts);
            // Starts that have met need not both go on, and one that is 1% worse will stay worse.
            const auto met = std::ranges::unique(
                starts, [](double a, double b) { return std::abs(a - b) <= 1e-6 * a; },
                [](const auto& own) { return own.first; });
            starts.erase(met.begin(), met.end());
            std::erase_if(starts, [least = starts.front().first](const auto& own) {
                return own.first > 1.01 * least;
            });
            starts.resize(std::min<std::size_t>(starts.size(), 4));
        }
        return starts.front().second;
    }

    static void sort_by_hits(Map& map) {
        std::vector<std::size_t> order(map.columns);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(),
                                 [&](std::size_t unit) { return map.trained.hits[unit]; });
        const auto reorder = [&](auto& values) {
            const auto earlier = values;
            const std::size_t each = values.size() / order.size();
            for (std::size_t at = 0; at < values.size(); ++at) {
                values[at] = earlier[order[at / each] * each + at % each];
            }
        };
        reorder(map.trained.weights);
        reorder(map.trained.hits);
        reorder(map.mixture.shares);
        reorder(map.mixture.means);
        reorder(map.mixture.covariances);
    }

    const som::SampleSource& all_;
    std::span<const float> drawn_;
    int features_;
    const Settings& settings_;
    const Context& context_;
    std::vector<double> floors_;
    /// 0 where all samples are few enough to go on until none moves.
    double tolerance_ = 0;
};

/// Unset if a habitat gets none of the survey.
std::optional<std::vector<int>> survey_labels(const Map& map) {
    const std::vector<std::int32_t> units =
        best_units(map, {.method = Method::kmeans}, map.survey, {});
    return std::ssize(std::set(units.begin(), units.end())) == map.columns ? std::optional(units)
                                                                           : std::nullopt;
}

double bic_of(const Map& map) {
    if (map.mixture.shares.empty()) {
        return NAN;
    }
    const som::SampleView survey(map.survey, map.mixture.features());
    const double features = survey.features();
    const auto samples = static_cast<double>(survey.count());
    const double parameters = map.columns * (1 + features * (features + 3) / 2) - 1;
    return parameters * portable::log(samples) -
           2 * samples * som::log_likelihood(map.mixture, survey);
}

/// By the least BIC for a mixture, and else by the best separation.
int automatic_count(Map& map, const Settings& settings, const Context& context) {
    std::vector<double> merits;
    for (const Map& own : maps_for_counts(map, settings, context)) {
        const std::vector<double> weights(map.survey.size() / map.feature_names.size(), 1);
        // A habitat of one or two samples has no spread to speak of, and would always look
        // distinct.
        if (3 * own.columns > std::ssize(weights) && !merits.empty()) {
            break;
        }
        const auto labels = survey_labels(own);
        map.count_scores.push_back(
            labels ? clustering::Partition({map.survey, weights}, *labels).weakest_separation()
                   : 0);
        merits.push_back(settings.method == Method::gmm ? -bic_of(own) : map.count_scores.back());
    }
    return clustering::least_automatic_count +
           static_cast<int>(std::ranges::max_element(merits) - merits.begin());
}

}  // namespace

void train_centres(const som::SampleSource& samples, const Settings& settings,
                   const Context& context, Map& map) {
    const std::int64_t features = samples.features();
    if (settings.method == Method::gmm && features > som::max_mixture_features) {
        throw UsageError(fmt::format(
            "a mixture of {} features is past the limit of 256; choose fewer, or kmeans",
            features));
    }
    std::vector<std::int64_t> indices(
        std::min(samples.count(),
                 std::max(start_samples, std::min(draft_values / features, samples.count() / 4))));
    std::iota(indices.begin(), indices.end(), 0);
    std::ranges::transform(
        indices, indices.begin(),
        Shuffle(samples.count(), Random(settings.clustering.seed).stream("draft")));
    const std::vector<float> drawn = som::gather(samples, indices);
    map.survey.assign(drawn.begin(),
                      drawn.begin() + std::min(survey_samples * features, std::ssize(drawn)));
    const int count = settings.clustering.habitats ? *settings.clustering.habitats
                                                   : automatic_count(map, settings, context);
    CentreSearch(samples, drawn, settings, context).fit(count, map);
}

std::vector<Map> maps_for_counts(const Map& map, const Settings& settings, const Context& context) {
    const som::SampleView survey(map.survey, static_cast<int>(map.feature_names.size()));
    const Context host{on_host(context, context.threads()), context.observer};
    const CentreSearch search(survey, map.survey, settings, host);
    const std::int64_t most =
        distinct_rows(map.survey, survey.features(), clustering::most_automatic_count);
    std::vector<Map> maps;
    for (int count = clustering::least_automatic_count; count <= most; ++count) {
        search.fit(count, maps.emplace_back(map));
    }
    return maps;
}

clustering::CountEvidence evidence_of(const Map& map) {
    const std::vector<double> weights(map.survey.size() / map.feature_names.size(), 1);
    const auto labels = survey_labels(map);
    return {map.columns,
            {},
            labels ? clustering::indices_of({map.survey, weights}, *labels)
                   : clustering::Indices{NAN, NAN, NAN, NAN},
            bic_of(map)};
}

clustering::Habitats habitats_of_centres(const Map& map) {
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

}  // namespace chasm::habitat
