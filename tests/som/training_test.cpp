#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "som/start.hpp"
#include "som/u_matrix.hpp"
#include "tests/support/expect_error.hpp"
#include "verify/som_cases.hpp"

namespace chasm::test::som_training_tests {
namespace {

using namespace som;
using testing::FloatNear;
using testing::Pointwise;

std::vector<float> start_for(const std::vector<float>& samples, int features, Lattice lattice,
                             Start start, std::uint64_t seed = 0) {
    Settings settings;
    settings.lattice = lattice;
    settings.start = start;
    settings.seed = seed;
    const SampleView source(samples, features);
    return starting_weights(source, summarize(source, 1), settings, 1);
}

TEST(Schedule, RunsFromItsStartTowardItsEnd) {
    EXPECT_DOUBLE_EQ((Schedule{8, 0, Decay::linear}).at(3, 4), 2);
    EXPECT_NEAR((Schedule{8, 0.5, Decay::exponential}).at(3, 4), 1, 1e-14);
    Settings settings;
    settings.lattice = {6, 12};
    EXPECT_EQ(settings.radius().start, 5);
    EXPECT_EQ(settings.radius().end, 0);
    settings.radius_decay = Decay::exponential;
    EXPECT_EQ(settings.radius().end, 0.1);
    settings.radius_end = 0;
    EXPECT_ERROR(validate(settings), "radius.end.*positive");
}

TEST(Sampling, GrowingEndsWithinAPercentOfAllSamples) {
    const std::vector<float> rows = verify::make_samples(verify::Cloud::blobs, 70000, 4, 3);
    const SampleView source(rows, 4);
    Settings settings{.lattice = {8, 8}, .epochs = 40};
    const TrainedMap all = train(source, settings, {});
    settings.sampling = Sampling::growing;
    const TrainedMap growing = train(source, settings, {});
    EXPECT_NE(growing.weights, all.weights);
    EXPECT_EQ(std::reduce(growing.hits.begin(), growing.hits.end()), 70000);
    ASSERT_EQ(growing.quantization_error.size(), 40);
    EXPECT_LT(growing.quantization_error.back(), 1.01 * all.quantization_error.back());
}

TEST(Start, TwoAxesOfManyFeaturesAreThoseOfTheFullSolution) {
    // Constant further features change no axis, but take the other way to them.
    constexpr int few = 40;
    constexpr int many = most_features_for_all_axes + 1;
    for (const int rows : {2, 3, 300}) {
        std::vector<float> narrow;
        std::vector<float> wide;
        for (int at = 0; at < rows * many; ++at) {
            wide.push_back(at % many < few ? static_cast<float>(Random(2).uniform(at)) : 0);
            if (at % many < few) {
                narrow.push_back(wide.back());
            }
        }
        std::vector<float> found = start_for(wide, many, {2, 3}, Start::pca);
        int at = 0;
        std::erase_if(found, [&](float /*weight*/) { return at++ % many >= few; });
        EXPECT_THAT(found, Pointwise(FloatNear(1e-4F), start_for(narrow, few, {2, 3}, Start::pca)));
    }
}

TEST(Start, PcaSpansOneDeviationWithTheFirstAxisOnTheLongerSide) {
    // Mean (10, 20); deviations 1 along x and 3 along y.
    const std::vector<float> samples{9, 17, 11, 17, 9, 23, 11, 23};
    EXPECT_THAT(start_for(samples, 2, {2, 3}, Start::pca),
                Pointwise(FloatNear(1e-6F),
                          std::vector<float>{9, 17, 9, 20, 9, 23, 11, 17, 11, 20, 11, 23}));
    EXPECT_THAT(start_for(samples, 2, {3, 1}, Start::pca),
                Pointwise(FloatNear(1e-6F), std::vector<float>{10, 17, 10, 20, 10, 23}));
    // The axis (-1, 2) has its largest part positive.
    EXPECT_THAT(start_for({1, -2, -1, 2}, 2, {1, 2}, Start::pca),
                Pointwise(FloatNear(1e-6F), std::vector<float>{1, -2, -1, 2}));
}

TEST(Start, SamplesAreDrawnWithoutRepeatsAndRandomStaysInRange) {
    const std::vector<float> samples{3, 4, 5, 6, 7, 8};
    EXPECT_THAT(start_for(samples, 1, {2, 3}, Start::samples),
                testing::UnorderedElementsAreArray(samples));
    EXPECT_THAT(start_for(samples, 1, {9, 9}, Start::random),
                testing::Each(testing::AllOf(testing::Ge(3), testing::Le(8))));
    for (const Start start : {Start::samples, Start::random}) {
        EXPECT_NE(start_for(samples, 1, {2, 3}, start, 1), start_for(samples, 1, {2, 3}, start, 2));
    }
}

TEST(UMatrix, AveragesOverEightOrSixNeighbors) {
    const std::vector<float> weights{1, 2, 3, 4, 0, 5, 6, 7, 8};
    EXPECT_FLOAT_EQ(u_matrix(weights, {3, 3}, Distance::euclidean)[4], 36.0F / 8);
    EXPECT_FLOAT_EQ(u_matrix(weights, {3, 3}, Distance::euclidean)[0], 5.0F / 3);
    EXPECT_FLOAT_EQ(u_matrix(weights, {3, 3, LatticeShape::hexagonal}, Distance::euclidean)[4],
                    29.0F / 6);
    EXPECT_FLOAT_EQ(u_matrix(weights, {3, 3, LatticeShape::square, true}, Distance::euclidean)[0],
                    29.0F / 8);
}

TEST(Training, PruningChangesNoBit) {
    // Small chunks of a small map are searched without a tree.
    for (std::uint64_t seed = 0; seed < 9; ++seed) {
        const int features = 1 + static_cast<int>(seed * 5 % 17);
        const std::vector<float> samples =
            verify::make_samples(static_cast<verify::Cloud>(seed % 3), 6000, features, seed);
        Settings settings;
        settings.epochs = 8;
        EXPECT_NO_THROW(verify::require_same_map(
            train(SampleView(samples, features), settings, {Backend::cpu, 2}),
            train(SampleView(samples, features), settings, {Backend::cpu, 1}, 999)));
    }
}

TEST(Training, LeadsChangeNoBit) {
    // Without memory to spare for them, each epoch searches afresh.
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        constexpr int count = 5003;
        const int features = 1 + static_cast<int>(seed * 7 % 23);
        std::vector<float> samples =
            verify::make_samples(static_cast<verify::Cloud>(seed % 3), count, features, seed);
        const float unit = std::array{1.0F, 1e-12F, 1e9F, 1.0F}.at(seed % 4);
        std::ranges::transform(samples, samples.begin(), [=](float value) { return value * unit; });
        samples[seed] *= seed % 4 == 3 ? 1e4F : 1;
        Settings settings;
        settings.lattice = {9 + static_cast<int>(seed), 13};
        settings.epochs = 40;
        settings.start = seed % 2 == 0 ? Start::pca : Start::samples;
        const SampleView source(samples, features);
        EXPECT_NO_THROW(verify::require_same_map(train(source, settings, {Backend::cpu, 3}),
                                                 train(source, settings, {Backend::cpu, 1}, count)))
            << seed;
    }
}

TEST(Training, ThreadsThatShareTheirSumsGiveTheSameBits) {
    const std::vector<float> samples = verify::make_samples(verify::Cloud::blobs, 9000, 45, 0);
    Settings settings;
    settings.lattice = {100, 100};
    settings.epochs = 1;
    settings.radius_start = 1;
    EXPECT_NO_THROW(
        verify::require_same_map(train(SampleView(samples, 45), settings, {Backend::cpu, 10}),
                                 train(SampleView(samples, 45), settings, {Backend::cpu, 2})));
}

TEST(Training, StopsWhenProgressThrows) {
    const std::vector<float> samples{1, 2, 3};
    EXPECT_THROW(train(SampleView(samples, 1), {}, {}, all_samples,
                       [](double /*share*/) { throw Interrupted(); }),
                 Interrupted);
}

}  // namespace
}  // namespace chasm::test::som_training_tests
