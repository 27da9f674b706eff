// k-means and Gaussian mixtures, as habitat/clusterer.hpp declares them.

#include <fmt/format.h>

#include <numeric>
#include <set>

#include "clustering/partition.hpp"
#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "habitat/clusterer.hpp"
#include "som/on_card.hpp"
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
/// Of a round's gain in the mean log-likelihood. Rounds cross long plateaus, but a rough fit serves
/// to compare counts.
constexpr double settled_likelihood = 1e-7;
constexpr double rough_likelihood = 1e-4;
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

/// One of several equal parts of some progress.
Progress part_of(const Progress& whole, std::size_t part, std::size_t parts) {
    return [=](double share) {
        whole((static_cast<double>(part) + share) / static_cast<double>(parts));
    };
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

    void fit_centres(int count, const Progress& progress, Map& map) const {
        require_distinct(count);
        move(best_start(count), tolerance_, progress, map);
        sort_by_hits(map);
    }

    void fit_mixture(int count, double tolerance, const Progress& progress, Map& map) const {
        require_distinct(count);
        som::MixtureFit found{som::mixture_around(first(start_samples), best_start(count), floors_,
                                                  context_.threads()),
                              0,
                              {}};
        const std::size_t parts = drafts().size() + (all_.count() > drafts().back() ? 1 : 0);
        for (std::size_t part = 0; part < parts; ++part) {
            const som::SampleView draft = first(drafts().at(std::min(part, drafts().size() - 1)));
            const som::SampleSource& samples = part < drafts().size() ? draft : all_;
            const gpu::SharedRows rows = on_card(samples);
            const som::CardSamples uploaded(rows);
            found = som::fit_mixture(rows ? uploaded : samples, found.mixture, floors_, tolerance,
                                     context_.threads(), part_of(progress, part, parts));
        }
        map.mixture = std::move(found.mixture);
        move(
            {map.mixture.means.begin(), map.mixture.means.end()}, std::nullopt,
            [&](double /*share*/) { context_.check(); }, map);
        map.trained.hits = found.hits;
        sort_by_hits(map);
    }

private:
    void move(std::vector<float> centres, std::optional<double> tolerance, const Progress& progress,
              Map& map) const {
        map.rows = 1;
        map.columns = static_cast<int>(centres.size() / features_);
        map.trained = som::move_centres(all_, std::move(centres), tolerance, context_.execution,
                                        samples_that_fit(features_, context_), progress);
    }

    /// Null without a card, or without room on it.
    gpu::SharedRows on_card(const som::SampleSource& samples) const {
        if (gpu::SharedRows kept = samples.on_card()) {
            return kept;
        }
        const auto rows = gpu::make_rows(context_.execution, samples.count(), features_);
        if (std::int64_t first = 0; rows) {
            som::for_each_chunk(samples, som::piece_samples(features_),
                                [&](std::span<const float> piece) {
                                    rows->upload(first, piece);
                                    first += std::ssize(piece) / features_;
                                });
        }
        return rows;
    }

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

class KMeans : public SampleClusterer {
public:
    void train(const som::SampleSource& samples, const Settings& settings, const Context& context,
               Map& map) const override {
        const std::int64_t features = samples.features();
        std::vector<std::int64_t> indices(std::min(
            samples.count(),
            std::max(start_samples, std::min(draft_values / features, samples.count() / 4))));
        std::iota(indices.begin(), indices.end(), 0);
        std::ranges::transform(
            indices, indices.begin(),
            Shuffle(samples.count(), Random(settings.clustering.seed).stream("draft")));
        const std::vector<float> drawn = som::gather(samples, indices);
        map.survey.assign(drawn.begin(),
                          drawn.begin() + std::min(survey_samples * features, std::ssize(drawn)));
        const Progress progress = context.progress("som");
        const std::optional<int> wanted = settings.clustering.habitats;
        const int count =
            wanted ? *wanted : automatic_count(map, settings, context, part_of(progress, 0, 2));
        fit(CentreSearch(samples, drawn, settings, context), count, true,
            wanted ? progress : part_of(progress, 1, 2), map);
    }

    /// About ten rounds, which mostly add up.
    std::pair<double, double> training_seconds(double values,
                                               const Settings& /*settings*/) const override {
        return {2e-8 * values, 5e-3};
    }

    bool trains_for_count() const override { return true; }

    std::string summary(const Map& map) const override {
        return fmt::format("{} with {} centres", map.mixture.shares.empty() ? "kmeans" : "gmm",
                           map.columns);
    }

    std::vector<OtherCount> other_counts(const Model& model,
                                         const Context& context) const override {
        const std::vector<Map> maps = maps_for_counts(model.map, model.settings, context,
                                                      [&](double /*share*/) { context.check(); });
        std::vector<OtherCount> counts(maps.size());
        parallel_for(std::ssize(maps), context.threads(), [&](std::int64_t at, int /*worker*/) {
            const Map& map = maps[at];
            const auto labels = survey_labels(map, model.settings);
            counts[at] = {
                {map.columns,
                 {},
                 labels ? clustering::indices_of(
                              {map.survey, std::vector<double>(labels->size(), 1)}, *labels)
                        : clustering::Indices{NAN, NAN, NAN, NAN},
                 bic_of(map)},
                map};
        });
        return counts;
    }

    som::Settings search(int units, const Settings& /*settings*/) const override {
        return som::row_of_centres(units);
    }

protected:
    virtual void fit(const CentreSearch& search, int count, bool /*is_final*/,
                     const Progress& progress, Map& map) const {
        search.fit_centres(count, progress, map);
    }
    /// Of the survey. Where there is one, the least decides an automatic count.
    virtual double bic_of(const Map& /*map*/) const { return NAN; }

private:
    /// Unset if a habitat gets none of the survey.
    static std::optional<std::vector<int>> survey_labels(const Map& map, const Settings& settings) {
        const std::vector<std::int32_t> units = best_units({settings, map, {}}, map.survey, {});
        return std::ssize(std::set(units.begin(), units.end())) == map.columns
                   ? std::optional(units)
                   : std::nullopt;
    }

    std::vector<Map> maps_for_counts(const Map& map, const Settings& settings,
                                     const Context& context, const Progress& progress) const {
        if (map.survey.empty()) {
            throw Error("the model has no survey of its samples; train it again");
        }
        const som::SampleView survey(map.survey, static_cast<int>(map.feature_names.size()));
        const Context host{on_host(context, context.threads()), context.observer};
        const CentreSearch search(survey, map.survey, settings, host);
        const std::int64_t most =
            distinct_rows(map.survey, survey.features(), clustering::most_automatic_count);
        std::vector<Map> maps;
        for (int count = clustering::least_automatic_count; count <= most; ++count) {
            const Progress own = part_of(progress, maps.size(), most - 1);
            fit(search, count, false, own, maps.emplace_back(map));
        }
        return maps;
    }

    int automatic_count(Map& map, const Settings& settings, const Context& context,
                        const Progress& progress) const {
        std::vector<double> merits;
        for (const Map& own : maps_for_counts(map, settings, context, progress)) {
            const std::vector<double> weights(map.survey.size() / map.feature_names.size(), 1);
            // A habitat of one or two samples has no spread to speak of, and would always look
            // distinct.
            if (3 * own.columns > std::ssize(weights) && !merits.empty()) {
                break;
            }
            const auto labels = survey_labels(own, settings);
            map.count_scores.push_back(
                labels ? clustering::Partition({map.survey, weights}, *labels).weakest_separation()
                       : 0);
            const double bic = bic_of(own);
            merits.push_back(std::isnan(bic) ? map.count_scores.back() : -bic);
        }
        return clustering::least_automatic_count +
               static_cast<int>(std::ranges::max_element(merits) - merits.begin());
    }
};

/// It starts from k-means.
class GaussianMixture final : public KMeans {
public:
    void train(const som::SampleSource& samples, const Settings& settings, const Context& context,
               Map& map) const override {
        if (samples.features() > som::max_mixture_features) {
            throw UsageError(fmt::format(
                "a mixture of {} features is past the limit of 256; choose fewer, or kmeans",
                samples.features()));
        }
        KMeans::train(samples, settings, context, map);
    }

    /// About a hundred rounds.
    std::pair<double, double> training_seconds(double values,
                                               const Settings& /*settings*/) const override {
        return {3e-7 * values, 0.1};
    }

    std::vector<som::Nearest> assign(const Model& model, std::span<const float> rows,
                                     int threads) const override {
        if (model.map.mixture.shares.empty()) {
            throw Error("the model has no mixture; train it again");
        }
        const som::Posteriors found = som::posteriors_of(model.map.mixture, rows, threads);
        std::vector<som::Nearest> nearest;
        std::ranges::transform(found.components, found.probabilities, std::back_inserter(nearest),
                               [](std::int32_t component, float probability) {
                                   return som::Nearest{component, probability};
                               });
        return nearest;
    }

    bool assigns_by_centroid() const override { return false; }

private:
    void fit(const CentreSearch& search, int count, bool is_final, const Progress& progress,
             Map& map) const override {
        search.fit_mixture(count, is_final ? settled_likelihood : rough_likelihood, progress, map);
    }

    double bic_of(const Map& map) const override {
        const som::SampleView survey(map.survey, map.mixture.features());
        const double features = survey.features();
        const auto samples = static_cast<double>(survey.count());
        const double parameters = map.columns * (1 + features * (features + 3) / 2) - 1;
        return parameters * portable::log(samples) -
               2 * samples * som::log_likelihood(map.mixture, survey);
    }
};

}  // namespace

const Clusterer& kmeans_clusterer() {
    static const KMeans method;
    return method;
}

const Clusterer& mixture_clusterer() {
    static const GaussianMixture method;
    return method;
}

}  // namespace chasm::habitat
