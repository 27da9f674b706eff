#include <cmath>

#include "haralick/maps.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::haralick_by_hand_tests {
namespace {

using namespace haralick;
using enum Feature;

class FeaturesByHand : public OnEachBackend {
protected:
    Settings settings{{3, 1, WindowShape::xy, {{1, 0, 0}}}, all_features()};
    windowing::LevelSettings levels;

    /// The features of the voxel at `centre`, with `others` in the region too.
    void compute(Index3 size, const std::vector<double>& values, Index3 centre,
                 const std::vector<Index3>& others = {}) {
        Volume<double> image(size);
        std::ranges::copy(values, image.values().begin());
        Mask region(size);
        region[centre] = 1;
        std::ptrdiff_t row = 0;
        for (const Index3 other : others) {
            region[other] = 1;
            row += linear_index(other, size) < linear_index(centre, size) ? 1 : 0;
        }
        features_ = compute_features(assign_levels(image, region, levels, settings.reach()),
                                     settings, execution());
        features_.erase(features_.begin(), features_.begin() + row * std::ssize(settings.features));
    }

    double value(Feature feature) const { return features_.at(static_cast<int>(feature)); }

    void expect_values(const std::vector<std::pair<Feature, double>>& expected) const {
        for (const auto& [feature, exact] : expected) {
            EXPECT_NEAR(value(feature), exact, 2e-6 * std::max(std::abs(exact), 0.5))
                << feature_name(feature);
        }
    }

private:
    std::vector<float> features_;
};

// Pairs to the right: (1, 1) three times, (1, 2) twice and (2, 4) once.
const std::vector<double> example{1, 1, 2,  //
                                  1, 2, 4,  //
                                  1, 1, 1};

double bits(const std::vector<double>& counts, double total) {
    double entropy = 0;
    for (const double count : counts) {
        entropy -= count / total * std::log2(count / total);
    }
    return entropy;
}

TEST_P(FeaturesByHand, PairFeaturesAreFunctionsOfTheMeansOverDirections) {
    settings.steps = {{1, 0, 0}, {0, -1, 0}};
    compute({3, 3, 1}, example, {1, 1, 0});
    // To the right s is 2, 2, 2, 3, 3, 6 and d is 0, 0, 0, 1, 1, 2.
    // Upwards s is 2, 2, 3, 3, 5, 6, with mean 3.5, and d is 0, 0, 1, 1, 3, 2.
    const double variance = (12.0 / 6 + 13.5 / 6) / 2;
    const double shade = (24.0 / 6 + 12.0 / 6) / 2;
    expect_values({{pair_mean, (1.5 + 1.75) / 2},
                   {pair_roughness, std::log(11.0 / 12 + 0.5)},
                   {pair_grain, std::log((variance + 0.5) / (21.0 / 12 + 0.5)) / 2},
                   {pair_skew, std::asinh(shade / std::pow(variance + 0.5, 1.5))}});
}

TEST_P(FeaturesByHand, PairFeaturesOfRoundedValuesAreInTheImagesUnit) {
    levels.may_round = true;
    std::vector<double> quarters = example;
    std::ranges::transform(example, quarters.begin(), [](double value) { return value / 4; });
    // The region runs from 1/2 to 1, so a level is 1/2048, and the example's unit is 512 levels.
    compute({3, 3, 1}, quarters, {1, 1, 0}, {{2, 1, 0}});
    expect_values({{pair_mean, 1.5 / 4},
                   {pair_roughness, std::log((512 * 2.0 / 3 + 0.5) / 2048)},
                   {pair_grain, std::log((2 * 0x1p18 + 0.5) / (0x1p18 + 0.5)) / 2},
                   {pair_skew, std::asinh(4 * 0x1p27 / std::pow(2 * 0x1p18 + 0.5, 1.5))}});
}

TEST_P(FeaturesByHand, SymmetricMatrix) {
    compute({3, 3, 1}, example, {1, 1, 0}, {{2, 1, 0}});
    // Of 12: (1, 1) 6, (1, 2) and (2, 1) 2 each, (2, 4) and (4, 2) 1 each. Ng is 4.
    // s is 2, 2, 2, 3, 3, 6 with mean 3; d is 0, 0, 0, 1, 1, 2; i is 1 (8), 2 (3), 4 (1).
    const double hxy = bits({6, 2, 2, 1, 1}, 12);
    const double hx = bits({8, 3, 1}, 12);
    expect_values({{angular_second_moment, 46.0 / 144},
                   {autocorrelation, 15.0 / 6},
                   {cluster_prominence, 14},
                   {cluster_shade, 4},
                   {contrast, 1},
                   {difference_entropy, bits({3, 2, 1}, 6)},
                   {difference_variance, 5.0 / 9},
                   {dissimilarity, 2.0 / 3},
                   {difference_average, 2.0 / 3},
                   {joint_entropy, hxy},
                   {inverse_difference, (4 + 1.0 / 3) / 6},
                   {inverse_difference_moment, 0.7},
                   {joint_maximum, 0.5},
                   {sum_average, 3},
                   {sum_entropy, bits({3, 2, 1}, 6)},
                   {joint_variance, 0.75},
                   {sum_variance, 2},
                   {cluster_tendency, 2},
                   {joint_average, 1.5},
                   {inverse_difference_normalized, (3 + 1.6 + 2.0 / 3) / 6},
                   {inverse_difference_moment_normalized, (3 + 32.0 / 17 + 0.8) / 6},
                   {inverse_variance, 2.25 / 6},
                   {correlation, 1.0 / 3},
                   {information_correlation_1, (hxy - 2 * hx) / hx},
                   {information_correlation_2, std::sqrt(1 - std::exp(-2 * (2 * hx - hxy)))}});
}

TEST_P(FeaturesByHand, AsymmetricMatrix) {
    settings.symmetric = false;
    compute({3, 3, 1}, example, {1, 1, 0});
    // i is 1 (5), 2 (1); j is 1 (3), 2 (2), 4 (1), which also tells the cell.
    expect_values({{angular_second_moment, 14.0 / 36},
                   {joint_average, 7.0 / 6},
                   {joint_variance, 5.0 / 36},
                   {correlation, 13 / std::sqrt(5.0 * 41)},
                   {joint_entropy, bits({3, 2, 1}, 6)},
                   {information_correlation_1, -bits({5, 1}, 6) / bits({3, 2, 1}, 6)}});
}

TEST_P(FeaturesByHand, AnglesTurnCounterclockwiseWithRowsGrowingDownwards) {
    settings.symmetric = false;
    settings.distance = 2;
    // At 45 degrees the one pair starts at the bottom left.
    for (const auto& [angle, first, second] :
         {std::tuple{45, 7.0, 3.0}, {135, 9, 1}, {225, 3, 7}, {90, 8, 2}, {0, 4, 6}}) {
        settings.steps = {step_at_angle(angle, WindowShape::xy)};
        compute({3, 3, 1}, {1, 2, 3, 4, 5, 6, 7, 8, 9}, {1, 1, 0});
        expect_values({{joint_average, first}, {sum_average, first + second}});
    }
}

TEST_P(FeaturesByHand, PaddingsAtTheEdge) {
    settings.side = 5;
    // The rows are 3 1 | 1 3 7, then 0 0 | 1 3 7 among four rows of zeros, then 1 3 7 alone.
    for (const auto& [padding, mean_square] : {std::pair{Padding::symmetric, 24.0 / 4},
                                               {Padding::zero, 21.0 / 20},
                                               {Padding::none, 20.0 / 2}}) {
        settings.padding = padding;
        compute({3, 1, 1}, {1, 3, 7}, {0, 0, 0});
        expect_values({{contrast, mean_square}});
    }
}

TEST_P(FeaturesByHand, MaskedWindowsAverageOnlyDirectionsWithAPair) {
    settings.masked = true;
    settings.steps = all_steps(WindowShape::xy);
    compute({3, 3, 1}, example, {1, 1, 0}, {{2, 1, 0}});
    expect_values({{contrast, 4}, {joint_entropy, 1}});
    compute({3, 3, 1}, example, {1, 1, 0});
    EXPECT_TRUE(std::isnan(value(contrast)));
    EXPECT_TRUE(std::isnan(value(joint_entropy)));
}

TEST_P(FeaturesByHand, MergedDirectionsShareOneMatrix) {
    settings.merged = true;
    settings.steps = {{1, 0, 0}, {1, -1, 0}};
    compute({3, 3, 1}, example, {1, 1, 0});
    // At 45 degrees: (1, 1), (2, 2), (1, 2) and (1, 4). So of 20: (1, 1) 8, (2, 2) 2, (1, 2) and
    // (2, 1) 3 each, and four cells 1 each. s is 2 (4), 3 (3), 4, 5, 6; d is 0 (5), 1 (3), 2, 3.
    expect_values({{angular_second_moment, 90.0 / 400},
                   {joint_entropy, bits({8, 2, 3, 3, 1, 1, 1, 1}, 20)},
                   {joint_maximum, 0.4},
                   {contrast, 1.6},
                   {sum_average, 3.2},
                   {sum_variance, 12 - 3.2 * 3.2},
                   {sum_entropy, bits({4, 3, 1, 1, 1}, 10)},
                   {difference_entropy, bits({5, 3, 1, 1}, 10)}});
}

TEST_P(FeaturesByHand, FlatWindowHasZeroEntropyExactly) {
    for (const int window : {3, 9, 15}) {
        settings.side = window;
        compute({1, 1, 1}, {-7}, {});
        for (const Feature feature : {joint_entropy, sum_entropy, cluster_prominence,
                                      information_correlation_1, information_correlation_2}) {
            EXPECT_EQ(value(feature), 0) << feature_name(feature);
        }
        expect_values({{correlation, 1}, {angular_second_moment, 1}, {autocorrelation, 49}});
    }
}

TEST_P(FeaturesByHand, FourthMomentsPast64Bits) {
    // Rows of 0 and of 65535: s is 0 for one third of the pairs, else 131070.
    compute({1, 3, 1}, {65535, 0, 65535}, {0, 1, 0});
    expect_values({{cluster_prominence, std::pow(131070.0, 4) * 2 / 27},
                   {cluster_shade, -std::pow(131070.0, 3) * 2 / 27}});
}

TEST_P(FeaturesByHand, LevelsFarFromZero) {
    compute({3, 1, 1}, {1e9, 1e9 + 1, 1e9 + 3}, {1, 0, 0});
    expect_values(
        {{contrast, 2.5}, {sum_variance, 2.25}, {joint_average, 1e9}, {autocorrelation, 1e18}});
    settings.padding = Padding::zero;
    EXPECT_ERROR(compute({1, 1, 1}, {70000}, {}), "zero padding.*limit of 65,536");
}

TEST_P(FeaturesByHand, CubesAverageThirteenDirections) {
    settings.shape = WindowShape::cube;
    settings.steps = all_steps(WindowShape::cube);
    // Only the nine steps across slices see a difference.
    compute({1, 1, 3}, {0, 2, 4}, {0, 0, 1});
    expect_values({{contrast, 4.0 * 9 / 13}});
}

INSTANTIATE_ON_EACH_BACKEND(FeaturesByHand);

}  // namespace
}  // namespace chasm::test::haralick_by_hand_tests
