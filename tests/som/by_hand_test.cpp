#include <gmock/gmock.h>

#include <cmath>

#include "som/engine.hpp"
#include "som/train.hpp"
#include "som/winners.hpp"
#include "tests/support/backends.hpp"

namespace chasm::test::som_by_hand_tests {
namespace {

using namespace som;
using testing::ElementsAre;

class SomByHand : public OnEachBackend {
protected:
    Settings settings;

    std::unique_ptr<Engine> engine(const std::vector<float>& weights,
                                   const std::vector<float>& samples) {
        rows_ = samples;
        const SampleView source(rows_, static_cast<int>(weights.size()) / settings.lattice.units());
        auto result = make_engine(training_problem(settings, summarize(source, 1), source.count()),
                                  execution());
        result->set_weights(weights);
        result->reserve(source.count());
        result->load(rows_, Reuse::once);
        result->clear_sums();
        return result;
    }

    std::vector<float> batch_step(const std::vector<float>& weights,
                                  const std::vector<float>& samples, double radius) {
        const auto map = engine(weights, samples);
        map->accumulate(0);
        map->update_from_sums(radius);
        return map->weights();
    }

    /// Each unit's neighborhood value for a winner: its online step from 0 toward 1, at rate 1.
    std::vector<float> neighborhood(int winner, double radius) {
        std::vector<float> weights(settings.lattice.units());
        weights[winner] = 1;
        const auto map = engine(weights, {1});
        map->present(Shuffle::identity(1), radius, 1);
        return map->weights();
    }

    std::vector<std::int32_t> winners(const std::vector<float>& weights,
                                      const std::vector<float>& samples) const {
        return WinnerSearch(weights, settings, execution())(samples);
    }

private:
    std::vector<float> rows_;
};

auto near(const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(2e-6), expected);
}

double gaussian(double squared_distance) {
    return std::exp(-squared_distance / 2);
}

TEST_P(SomByHand, OneBatchStep) {
    settings.lattice = {1, 3};
    // Unit 0 wins 0 and 1, unit 2 wins 9.
    const double one = gaussian(1);
    const double two = gaussian(4);
    EXPECT_THAT(
        batch_step({0, 5, 10}, {0, 1, 9}, 1),
        near({(1 + 9 * two) / (2 + two), (one + 9 * one) / (3 * one), (two + 9) / (2 * two + 1)}));
}

TEST_P(SomByHand, AUnitWithNoSampleWithinReachKeepsItsWeights) {
    settings.lattice = {1, 4};
    EXPECT_THAT(batch_step({0, 5, 6, 7}, {1}, 0.5), near({1, 1, 1, 7}));
    settings.neighborhood = Neighborhood::bubble;
    EXPECT_THAT(batch_step({0, 5, 6, 7}, {1}, 1), near({1, 1, 6, 7}));
    settings.neighborhood = Neighborhood::mexican_hat;
    EXPECT_THAT(batch_step({0, 5, 6, 7}, {1}, 2), near({1, 1, 6, 7}));
}

TEST_P(SomByHand, TwoOnlineSteps) {
    settings.lattice = {1, 2};
    const auto map = engine({0, 4}, {1, 2});
    map->present(Shuffle::identity(2), 1, 0.5);
    // After the first step the units are 0.5 and 3.09, so the second sample goes to unit 1.
    const double second = 4 + 0.5 * gaussian(1) * (1 - 4);
    EXPECT_THAT(map->weights(), near({0.5 + 0.5 * gaussian(1) * 1.5, second + 0.5 * (2 - second)}));
}

TEST_P(SomByHand, NeighborhoodFunctions) {
    settings.lattice = {1, 6};
    EXPECT_THAT(neighborhood(0, 1),
                near({1, gaussian(1), gaussian(4), gaussian(9), gaussian(16), 0}));
    settings.neighborhood = Neighborhood::bubble;
    EXPECT_THAT(neighborhood(0, 2), near({1, 1, 1, 0, 0, 0}));
    settings.neighborhood = Neighborhood::mexican_hat;
    EXPECT_THAT(neighborhood(0, 2), near({1, 0.75 * gaussian(0.25), 0, 0, 0, 0}));
}

TEST_P(SomByHand, LatticeDistances) {
    const auto expect_squares = [&](Lattice lattice, int winner, std::vector<double> squares) {
        settings.lattice = lattice;
        std::ranges::transform(squares, squares.begin(), gaussian);
        EXPECT_THAT(neighborhood(winner, 1), near(squares));
    };
    expect_squares({2, 3}, 0, {0, 1, 4, 1, 2, 5});
    expect_squares({3, 4, LatticeShape::square, true}, 0, {0, 1, 4, 1, 1, 2, 5, 2, 1, 2, 5, 2});
    // Odd rows lie half a column to the right, and 3/4 in squared height below.
    expect_squares({3, 3, LatticeShape::hexagonal}, 0, {0, 1, 4, 1, 3, 7, 3, 4, 7});
    expect_squares({3, 3, LatticeShape::hexagonal}, 3, {1, 1, 3, 0, 1, 4, 1, 1, 3});
    // On the torus the corner has six neighbors, four of them round an edge.
    expect_squares({4, 4, LatticeShape::hexagonal, true}, 0,
                   {0, 1, 4, 1, 1, 3, 3, 1, 3, 4, 7, 4, 1, 3, 3, 1});
}

TEST_P(SomByHand, BatchSmoothingGoesRoundAHexagonalTorus) {
    settings.lattice = {4, 4, LatticeShape::hexagonal, true};
    std::vector<float> weights(16, 50);
    weights[0] = 0;
    weights[10] = 1;
    // Unit 15 is 1 from unit 0; it is 1.5 columns and a row, so sqrt(3), from unit 10.
    EXPECT_NEAR(batch_step(weights, {0, 1}, 1)[15], gaussian(3) / (gaussian(1) + gaussian(3)),
                1e-6);
}

TEST_P(SomByHand, EachDistanceHasItsOwnWinner) {
    settings.lattice = {1, 4};
    // From (4, 4): squares 18, 16, 14.58, 128; sums 6, 4, 5.4, 16; Tanimoto 18/74,
    // 1/2, 14.58/24.98, 4/3.
    const std::vector<float> weights{7, 7, 4, 0, 1.3F, 1.3F, -4, -4};
    for (const auto& [distance, winner] :
         {std::pair{Distance::euclidean, 2}, {Distance::manhattan, 1}, {Distance::tanimoto, 0}}) {
        settings.distance = distance;
        EXPECT_THAT(winners(weights, {4, 4}), ElementsAre(winner));
    }
}

TEST_P(SomByHand, TanimotoOfTwoZeroVectorsIsZero) {
    settings.lattice = {1, 3};
    settings.distance = Distance::tanimoto;
    EXPECT_THAT(winners({1, 0, 2}, {0}), ElementsAre(1));
}

TEST_P(SomByHand, TheLowestIndexWinsATie) {
    settings.lattice = {5, 9};
    std::vector<float> weights(45, 9);
    weights[7] = weights[40] = 1;
    weights[12] = -1;
    EXPECT_THAT(winners(weights, {0, 9, -1}), ElementsAre(7, 0, 12));
}

TEST_P(SomByHand, HitsAndErrors) {
    settings.lattice = {1, 3};
    // The units next in value are not next on the lattice.
    const auto map = engine({0, 10, 3}, {1, 2, 9, 0});
    map->accumulate(2);
    EXPECT_THAT(map->hits(), ElementsAre(2, 1, 1));
    EXPECT_DOUBLE_EQ(map->distance_totals()[2], 3);
    EXPECT_EQ(map->count_topographic_errors(), 3);
}

TEST_P(SomByHand, TrainingEndsAtTheMeansOfSeparateGroups) {
    settings.lattice = {1, 2};
    settings.epochs = 20;
    // The second scale's squares would overflow a float, and the third's vanish.
    for (const float scale : {1.0F, 0x1p80F, 0x1p-90F}) {
        const std::vector<float> samples{0, 2 * scale, 10 * scale, 14 * scale, 12 * scale};
        const TrainedMap map = train(SampleView(samples, 1), settings, execution());
        EXPECT_THAT(map.weights, ElementsAre(scale, 12 * scale));
        EXPECT_THAT(map.hits, ElementsAre(2, 3));
        EXPECT_THAT(map.u_matrix, ElementsAre(11 * scale, 11 * scale));
        EXPECT_NEAR(map.quantization_error.back() / scale, 1.2, 1e-6);
        EXPECT_THAT(winners(map.weights, samples), ElementsAre(0, 0, 1, 1, 1));
    }
}

INSTANTIATE_ON_EACH_BACKEND(SomByHand);

}  // namespace
}  // namespace chasm::test::som_by_hand_tests
