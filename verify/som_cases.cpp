#include "verify/som_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "som/engine.hpp"
#include "som/reference/distance.hpp"
#include "som/start.hpp"
#include "som/winners.hpp"
#include "verify/pairwise.hpp"
#include "verify/same_bits.hpp"

namespace chasm::verify {
namespace {

using namespace som;

SomCase som_combination(const std::vector<int>& row) {
    constexpr std::array<std::array<int, 2>, 4> lattices{{{4, 5}, {6, 7}, {2, 1}, {2, 17}}};
    const auto [rows, columns] = lattices.at(row[0]);
    return {fmt::format("options_{}", fmt::join(row, "")),
            static_cast<Cloud>(row[1]),
            std::array{5, 33, 150}.at(row[2]),
            std::array{1, 3, 16, 19}.at(row[3]),
            {.lattice = {rows, columns, static_cast<LatticeShape>(row[4]), row[5] == 1},
             .epochs = 4,
             .mode = static_cast<Mode>(row[6]),
             .distance = static_cast<Distance>(row[7]),
             .neighborhood = static_cast<Neighborhood>(row[8]),
             .radius_start = row[9] == 0 ? std::nullopt : std::optional(2.0),
             .radius_end = row[9] == 0 ? std::nullopt : std::optional(0.5),
             .radius_decay = static_cast<Decay>(row[10]),
             .learning_rate = {0.3, 0.01, static_cast<Decay>(row[11])},
             .start = static_cast<Start>(row[12]),
             .seed = 7},
            row[13] == 0 ? all_samples : 40};
}

std::vector<SomCase> som_edge_cases() {
    const auto batch = [](int rows, int columns, int epochs) {
        som::Settings settings;
        settings.lattice = {rows, columns};
        settings.epochs = epochs;
        return settings;
    };
    std::vector<SomCase> cases{{"pruned", Cloud::blobs, 9000, 16, batch(12, 12, 15)},
                               {"pruned_with_ties", Cloud::repeats, 2100, 5, batch(20, 20, 6)},
                               {"pruned_unscaled", Cloud::unscaled, 1500, 16, batch(20, 20, 6)},
                               {"large_map", Cloud::blobs, 513, 2, batch(80, 78, 2)},
                               {"most_screened", Cloud::blobs, 300, 32, batch(65, 1, 2)},
                               {"many_features", Cloud::blobs, 70, 300, batch(3, 3, 2)},
                               {"one_unit", Cloud::blobs, 40, 3, batch(1, 1, 2)},
                               {"one_sample", Cloud::blobs, 1, 3, batch(3, 3, 2)},
                               {"online_large_map", Cloud::blobs, 40, 4, batch(24, 23, 2)}};
    cases.back().settings.mode = Mode::online;
    for (const std::int64_t chunk : {all_samples, std::int64_t{3000}}) {
        cases.push_back({chunk == all_samples ? "growing" : "growing_streamed", Cloud::blobs, 8200,
                         2, batch(3, 2, 10), chunk});
        cases.back().settings.sampling = Sampling::growing;
    }
    return cases;
}

/// A back end and the reference, side by side.
class Lockstep {
public:
    Lockstep(const SomCase& test, const Execution& execution)
        : settings_(test.settings),
          features_(test.features),
          rows_(test.rows()),
          source_(rows_, test.features),
          summary_(summarize(source_, 1)),
          weights_(starting_weights(source_, summary_, settings_, 1)) {
        const Problem problem = training_problem(settings_, summary_, source_.count());
        engines_ = {make_engine(problem, execution), make_reference_engine(problem)};
        for (const auto& engine : engines_) {
            engine->reserve(source_.count());
            engine->load(rows_, Reuse::often);
        }
    }

    /// False if winners differ within rounding, so that the epoch's weights cannot be compared.
    bool run_epoch(int epoch) {
        std::array<std::vector<std::int32_t>, 2> winners;
        const double radius = settings_.radius().at(epoch, settings_.epochs);
        for (int side = 0; side < 2; ++side) {
            Engine& engine = *engines_.at(side);
            winners.at(side).resize(source_.count());
            engine.set_weights(weights_);
            engine.find_winners(winners.at(side));
            engine.clear_sums();
            engine.accumulate(epoch);
            if (settings_.mode == Mode::batch) {
                engine.update_from_sums(radius);
            } else {
                engine.present(Shuffle(source_.count(), Random(epoch)), radius,
                               settings_.learning_rate.at(epoch, settings_.epochs));
            }
        }
        for (std::int64_t sample = 0; sample < source_.count(); ++sample) {
            require_near("the distance to a winner", distance(sample, winners[0][sample]),
                         distance(sample, winners[1][sample]), 1e-9);
        }
        require_near("the total distance", engines_[0]->distance_totals()[epoch],
                     engines_[1]->distance_totals()[epoch], 1e-6);
        weights_ = engines_[0]->weights();
        if (winners[0] != winners[1]) {
            return false;
        }
        require_same_bits("hits", engines_[0]->hits(), engines_[1]->hits());
        const std::vector<float> expected = engines_[1]->weights();
        for (std::size_t at = 0; at < expected.size(); ++at) {
            require_near("a weight", weights_[at], expected[at],
                         std::max(-summary_.low[at % features_], summary_.high[at % features_]));
        }
        return true;
    }

private:
    static void require_near(const char* what, double found, double expected, double scale) {
        if (!(std::abs(found - expected) <= 1e-5 * (std::abs(expected) + scale))) {
            throw Error(fmt::format("{} is {} instead of {}", what, found, expected));
        }
    }

    double distance(std::int64_t sample, int unit) const {
        return reference::distance_between(std::span(rows_).subspan(sample * features_, features_),
                                           std::span(weights_).subspan(unit * features_, features_),
                                           settings_.distance);
    }

    som::Settings settings_;
    std::size_t features_;
    std::vector<float> rows_;
    SampleView source_;
    FeatureSummary summary_;
    std::vector<float> weights_;
    std::array<std::unique_ptr<Engine>, 2> engines_;
};

}  // namespace

std::vector<float> make_samples(Cloud cloud, int count, int features, std::uint64_t seed) {
    const Random noise = Random(seed).stream("noise");
    const Random centres = Random(seed).stream("centres");
    std::vector<float> rows(static_cast<std::size_t>(count) * features);
    for (std::size_t at = 0; at < rows.size(); ++at) {
        const std::size_t feature = at % features;
        const std::uint64_t blob = noise.bits(~(at / features)) % (cloud == Cloud::repeats ? 9 : 5);
        const double centre = 2 * centres.bell(blob * features + feature);
        double value = centre + noise.bell(at) / static_cast<double>(1 + feature % 8);
        if (cloud == Cloud::repeats) {
            value = blob == 0 ? 0 : centre;
        } else if (cloud == Cloud::unscaled) {
            value = std::ldexp(value, static_cast<int>(feature % 5) * 3 - 4);
        }
        rows[at] = static_cast<float>(value);
    }
    return rows;
}

TrainedMap SomCase::train(const Execution& execution) const {
    return som::train(SampleView(rows(), features), settings, execution, chunk_samples);
}

const std::vector<SomCase>& som_cases() {
    static const std::vector<SomCase> cases = [] {
        std::vector<SomCase> all = som_edge_cases();
        for (const std::vector<int>& row :
             pairwise_rows({4, 3, 3, 4, 2, 2, 2, 3, 3, 2, 2, 2, 3, 2})) {
            all.push_back(som_combination(row));
        }
        return all;
    }();
    return cases;
}

void require_same_map(const TrainedMap& found, const TrainedMap& expected) {
    require_same_bits("weights", found.weights, expected.weights);
    require_same_bits("hits", found.hits, expected.hits);
    require_same_bits("u_matrix", found.u_matrix, expected.u_matrix);
    require_same_bits("quantization_error", found.quantization_error, expected.quantization_error);
    require_same_bits<double>("topographic_error", {found.topographic_error},
                              {expected.topographic_error});
}

void check_against_reference(const SomCase& test, const Execution& execution) {
    Lockstep lockstep(test, execution);
    int compared = 0;
    for (int epoch = 0; epoch < test.settings.epochs; ++epoch) {
        compared += in_context(fmt::format("{}, epoch {}", test.name, epoch),
                               [&] { return lockstep.run_epoch(epoch) ? 1 : 0; });
    }
    if (compared == 0) {
        throw Error(test.name + ": some winner differs from the reference's in every epoch");
    }
}

void check_same_bits_as_cpu(const SomCase& test, const Execution& execution) {
    in_context(test.name, [&] {
        const std::vector<float> rows = test.rows();
        const TrainedMap expected =
            train(SampleView(rows, test.features), test.settings, {Backend::cpu});
        require_same_map(test.train(execution), expected);
        require_same_bits("winners", WinnerSearch(expected.weights, test.settings, execution)(rows),
                          WinnerSearch(expected.weights, test.settings, {Backend::cpu})(rows));
    });
}

}  // namespace chasm::verify
