#include "som/train.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/error.hpp"
#include "som/engine.hpp"
#include "som/magnitude.hpp"
#include "som/scaling.hpp"
#include "som/start.hpp"
#include "som/thinned.hpp"
#include "som/u_matrix.hpp"

namespace chasm::som {
namespace {

/// Passes all samples through an engine: by loading them once if they fit, else chunk by chunk.
class Feed {
public:
    Feed(const SampleSource& source, Engine& engine, std::int64_t chunk_samples,
         Reuse reuse = Reuse::often)
        : source_(source),
          engine_(engine),
          chunk_samples_(
              engine.reserve(std::clamp<std::int64_t>(chunk_samples, 1, source.count()))) {
        constexpr std::int64_t most_spare = std::int64_t{1} << 30;
        engine.allow_memory(std::min(std::min(chunk_samples - source.count(), most_spare) *
                                         training_bytes_per_sample(source.features()),
                                     most_spare));
        const gpu::SharedRows rows = resident() ? source_.on_card() : nullptr;
        if (resident() && !(rows && engine_.load_from(*rows, 0, source_.count()))) {
            engine_.load(source_.read(0, source_.count(), scratch_), reuse);
        }
    }

    template <class Work>
    void each_chunk(const Work& work) {
        if (resident()) {
            work();
            return;
        }
        for_each_chunk(source_, chunk_samples_, [&](std::span<const float> rows) {
            engine_.load(rows, Reuse::once);
            work();
        });
    }

    void present(const Shuffle& order, double radius, double learning_rate) {
        if (resident()) {
            engine_.present(order, radius, learning_rate);
            return;
        }
        for (std::int64_t first = 0; first < source_.count(); first += chunk_samples_) {
            std::vector<std::int64_t> indices(std::min(chunk_samples_, source_.count() - first));
            std::iota(indices.begin(), indices.end(), first);
            std::ranges::transform(indices, indices.begin(), order);
            const std::vector<float> rows = gather(source_, indices);
            engine_.load(rows, Reuse::once);
            engine_.present(Shuffle::identity(std::ssize(indices)), radius, learning_rate);
        }
    }

private:
    bool resident() const { return chunk_samples_ == source_.count(); }

    const SampleSource& source_;
    Engine& engine_;
    std::int64_t chunk_samples_;
    std::vector<float> scratch_;
};

std::vector<float> largest_sizes(const FeatureSummary& summary) {
    std::vector<float> largest(summary.low.size());
    std::ranges::transform(summary.low, summary.high, largest.begin(),
                           [](float low, float high) { return std::max(-low, high); });
    return largest;
}

/// Pass p searches under the weights after p epochs, in one sample of each so many.
std::int64_t stride_at(int pass, const Settings& settings, std::int64_t samples) {
    // In a short training, the last epochs are most of the work anyway.
    if (settings.sampling == Sampling::all || settings.mode != Mode::batch ||
        settings.epochs < 10 || pass >= settings.epochs - 3) {
        return 1;
    }
    // A wide neighborhood averages over many units, and so needs few samples for each.
    const bool is_wide = pass < 0.8 * settings.epochs;
    const std::int64_t least = std::max(4096, settings.lattice.units()) * (is_wide ? 1 : 4);
    return std::clamp<std::int64_t>(samples / least, 1, is_wide ? 32 : 8);
}

/// The passes from `first` to `last`, and the epochs that they belong to. A batch epoch needs the
/// pass before it; online, the one after it gives the error.
void run_passes(const SampleSource& source, const FeatureSummary& summary, const Settings& settings,
                int first, int last, const Execution& execution, std::int64_t chunk_samples,
                const Progress& progress, TrainedMap& map) {
    Problem problem = training_problem(settings, summary, source.count());
    problem.settings.epochs = std::max(last - first, 1);
    const std::unique_ptr<Engine> engine = make_engine(problem, execution);
    engine->set_weights(map.weights);
    Feed feed(source, *engine, chunk_samples);
    const bool is_batch = settings.mode == Mode::batch;
    const Random orders = Random(settings.seed).stream("order");
    for (int pass = first; pass <= last; ++pass) {
        if (is_batch || pass > 0) {
            engine->clear_sums();
            feed.each_chunk([&] {
                progress(std::max(pass - 1.0, 0.0) / settings.epochs);
                engine->accumulate(pass - first);
            });
            progress(1.0 * pass / settings.epochs);
        }
        if (pass < settings.epochs) {
            const double radius = settings.radius().at(pass, settings.epochs);
            is_batch ? engine->update_from_sums(radius)
                     : feed.present(Shuffle(source.count(), orders.stream(pass)), radius,
                                    settings.learning_rate.at(pass, settings.epochs));
        }
    }

    const auto count = static_cast<double>(source.count());
    map.weights = engine->weights();
    const std::vector<double> totals = engine->distance_totals();
    for (int pass = std::max(first, 1); pass <= last; ++pass) {
        map.quantization_error.push_back(totals[pass - first] / count);
    }
    if (last == settings.epochs) {
        map.hits = engine->hits();
        std::int64_t errors = 0;
        if (settings.lattice.units() > 1) {
            feed.each_chunk([&] { errors += engine->count_topographic_errors(); });
        }
        map.topographic_error = static_cast<double>(errors) / count;
    }
}

TrainedMap run_epochs(const SampleSource& source, const FeatureSummary& summary,
                      const Settings& settings, const Execution& execution,
                      std::int64_t chunk_samples, const Progress& progress) {
    TrainedMap map;
    map.weights = starting_weights(source, summary, settings, execution.threads, progress);
    for (int first = 0, last = 0; first <= settings.epochs; first = ++last) {
        const std::int64_t stride = stride_at(first, settings, source.count());
        while (last < settings.epochs && stride_at(last + 1, settings, source.count()) == stride) {
            ++last;
        }
        const ThinnedSource thinned(source, stride, Random(settings.seed).stream("sampling"));
        run_passes(stride > 1 ? thinned : source, summary, settings, first, last, execution,
                   chunk_samples, progress, map);
    }
    return map;
}

TrainedMap run_rounds(const SampleSource& source, const FeatureSummary& summary,
                      std::vector<float> centres, std::optional<double> tolerance,
                      const Execution& execution, std::int64_t chunk_samples,
                      const Progress& progress) {
    const Settings settings = row_of_centres(static_cast<int>(centres.size() / source.features()));
    const std::unique_ptr<Engine> engine =
        make_engine(training_problem(settings, summary, source.count()), execution);
    engine->set_weights(centres);
    // An index of the samples does not repay for so few units.
    Feed feed(source, *engine, chunk_samples, Reuse::once);
    int passes = 0;
    for (bool settled = !tolerance;;) {
        engine->clear_sums();
        feed.each_chunk([&] {
            progress(1.0 * passes / settings.epochs);
            engine->accumulate(passes);
        });
        if (passes++ == settings.epochs || settled) {
            break;
        }
        engine->update_from_sums(0.5);
        const std::vector<float> earlier = std::exchange(centres, engine->weights());
        settled =
            std::inner_product(centres.begin(), centres.end(), earlier.begin(), 0.0, std::plus{},
                               [](double a, double b) { return (a - b) * (a - b); }) <= tolerance;
    }
    TrainedMap map{std::move(centres), engine->hits(), std::vector<float>(settings.lattice.units()),
                   engine->distance_totals()};
    map.quantization_error.resize(passes);
    for (double& error : map.quantization_error) {
        error /= static_cast<double>(source.count());
    }
    return map;
}

/// Calls `run(samples, their summary, divisor)` with samples whose squares fit a float, and gives
/// its result in the original units.
template <class Run>
TrainedMap within_range(const SampleSource& source, Distance distance, int threads,
                        const Run& run) {
    if (source.count() == 0) {
        throw Error("there are no samples to train on");
    }
    if (source.features() > max_features) {
        throw Error(fmt::format("{} features are past the limit of 4,096; choose fewer",
                                source.features()));
    }
    const FeatureSummary summary = summarize(source, threads);
    const double divisor = range_divisor(largest_sizes(summary));
    if (divisor == 1) {
        return run(source, summary, divisor);
    }
    const std::vector<double> zeros(source.features(), 0);
    const Scaling division{ScalingMethod::minmax, zeros, std::vector(zeros.size(), divisor), zeros,
                           zeros};
    const ScaledSource divided(source, division, threads);
    TrainedMap map = run(divided, summarize(divided, threads), divisor);
    multiply(map.weights, divisor);
    for (double& error : map.quantization_error) {
        error *= distance == Distance::tanimoto ? 1 : divisor;
    }
    return map;
}

}  // namespace

Problem training_problem(const Settings& settings, const FeatureSummary& summary,
                         std::int64_t samples) {
    const std::vector<float> largest = largest_sizes(summary);
    // Terms stay below 2^50, which SIMD code rounds in a double, and their sum below 2^62.
    const int bits =
        std::min(50, 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(samples))));
    const auto scale_for = [bits](double bound) {
        return bound > 0 ? std::ldexp(1.0, bits - 1 - std::ilogb(bound)) : 1;
    };
    std::vector<double> scales;
    double total = 0;
    for (const float size : largest) {
        scales.push_back(scale_for(size));
        total += size;
    }
    // Weights stay within two deviations of the samples, so this bounds distances in either norm.
    const double farthest = total * 4 * std::sqrt(static_cast<double>(largest.size()));
    scales.push_back(scale_for(settings.distance == Distance::tanimoto ? 2 : farthest));
    return {settings, static_cast<int>(largest.size()), scales};
}

std::int64_t training_bytes_per_sample(int features) {
    // The rows, their scaled copy, the engine's copy, and sort keys.
    return 3 * std::int64_t{features} * 4 + 32;
}

std::int64_t map_bytes(const Settings& settings, int features) {
    // Weights and their copies for the search, and the sums and their smoothing.
    return settings.lattice.units() * (features + std::int64_t{1}) * 48;
}

TrainedMap train(const SampleSource& source, const Settings& settings, const Execution& execution,
                 std::int64_t chunk_samples, const Progress& progress) {
    validate(settings);
    TrainedMap map = within_range(
        source, settings.distance, execution.threads,
        [&](const SampleSource& samples, const FeatureSummary& summary, double /*divisor*/) {
            return run_epochs(samples, summary, settings, execution, chunk_samples, progress);
        });
    map.u_matrix = u_matrix(map.weights, settings.lattice, settings.distance);
    return map;
}

Settings row_of_centres(int count) {
    Settings settings;
    settings.lattice = {1, count};
    settings.epochs = 300;
    settings.neighborhood = Neighborhood::bubble;
    return settings;
}

TrainedMap move_centres(const SampleSource& source, std::vector<float> centres,
                        std::optional<double> tolerance, const Execution& execution,
                        std::int64_t chunk_samples, const Progress& progress) {
    return within_range(
        source, Distance::euclidean, execution.threads,
        [&](const SampleSource& samples, const FeatureSummary& summary, double divisor) {
            multiply(centres, 1 / divisor);
            return run_rounds(
                samples, summary, centres,
                tolerance ? std::optional(*tolerance / divisor / divisor) : std::nullopt, execution,
                chunk_samples, progress);
        });
}

}  // namespace chasm::som
