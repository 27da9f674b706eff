#include <gmock/gmock.h>

#include <gtest/gtest.h>
#include <numbers>

#include "habitat/adaptive/count.hpp"
#include "habitat/adaptive/gaussians.hpp"
#include "habitat/adaptive/partition.hpp"
#include "habitat/adaptive/slab.hpp"

namespace chasm::test::adapting {
namespace {

using namespace habitat::adaptive;
using habitat::Verdict;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::FloatNear;

CellPairs within_cells(std::initializer_list<int> cells) {
    CellPairs::Counts counts{};
    for (const int cell : cells) {
        ++counts.at(cell).at(cell);
    }
    return {counts, cells.size(), cells.size()};
}

TEST(Adaptive, SpreadsPlacesByTheGoldenRatioInRisingOrder) {
    for (const std::int64_t count : {0, 1, 2, 3, 4, 5, 8, 13, 100, 30000, 200001}) {
        for (const std::int64_t size : {7, 1 << 30}) {
            std::vector<std::int64_t> places;
            for (std::int64_t at = 0; at < count; ++at) {
                const double turn = std::fmod(static_cast<double>(at) * 0.6180339887498949, 1);
                places.push_back(static_cast<std::int64_t>(turn * static_cast<double>(size)));
            }
            std::ranges::sort(places);
            EXPECT_EQ(spread_over(size, count), places);
        }
    }
}

TEST(Adaptive, PairsThatKeepToOneOfThreeCellsLeaveTwoEigenvaluesOfOne) {
    const std::vector<double> spectrum = within_cells({0, 7, 3, 3}).spectrum();
    EXPECT_THAT(std::vector(spectrum.begin(), spectrum.begin() + 3),
                ElementsAre(DoubleNear(1, 1e-6), DoubleNear(1, 1e-6), DoubleNear(0, 1e-6)));
}

TEST(Adaptive, CasesThatAreEachUniformLeaveNoEigenvalue) {
    CellPairs cohort = within_cells({0});
    cohort.add(within_cells({5}));
    EXPECT_NEAR(cohort.spectrum().front(), 0, 1e-9);
}

TEST(Adaptive, TheVerdictFollowsTheGapInTheSpectrum) {
    // Chance is 0.08 here.
    const auto found = [](std::vector<double> spectrum) { return finding_from(spectrum, 10000); };
    EXPECT_THAT(found({0.07, 0.01, 0, 0, 0}), FieldsAre(Verdict::one, 1));
    EXPECT_THAT(found({0.15, 0.01, 0, 0, 0}), FieldsAre(Verdict::continuum, 3));
    EXPECT_THAT(found({0.6, 0.03, 0.01, 0, 0}), FieldsAre(Verdict::distinct, 2));
    EXPECT_THAT(found({0.8, 0.6, 0.4, 0.05, 0.02}), FieldsAre(Verdict::distinct, 4));
    EXPECT_THAT(found({0.28, 0.14, 0.04, 0.03, 0}), FieldsAre(Verdict::distinct, 3));
    EXPECT_THAT(found({0.3, 0.09, 0.027, 0.01, 0}), FieldsAre(Verdict::continuum, 3));
    EXPECT_THAT(found({0.5, 0.25, 0.125, 0.06, 0.03}), FieldsAre(Verdict::continuum, 3));
}

TEST(Adaptive, CovariancesShrinkTowardsThePooledOne) {
    // The variances are 1 and 9, and so 5 pooled.
    const Table rows{1, {-1, 1, 7, 13}};
    const som::Mixture mixture = shrunk(gaussians_of(rows, std::array{0, 0, 1, 1}, 2), 0.25);
    EXPECT_THAT(mixture.means, ElementsAre(DoubleNear(0, 1e-4), DoubleNear(10, 1e-4)));
    EXPECT_THAT(mixture.covariances, ElementsAre(DoubleNear(2, 1e-3), DoubleNear(8, 1e-3)));
}

TEST(Adaptive, DensitiesFollowTheCovariance) {
    // The inverse is [2 -1; -1 2]/3, and the determinant 3.
    const Table found = log_densities({{0.5}, {1, 1}, {2, 1, 1, 2}}, {2, {2, 2, 2, 0}});
    const double base = std::log(0.5 / std::sqrt(3)) - std::log(2 * std::numbers::pi);
    EXPECT_NEAR(found.values[0], base - 1.0 / 3, 1e-6);
    EXPECT_NEAR(found.values[1], base - 1, 1e-6);
}

TEST(Adaptive, AnOffsetIsWhatTheHabitatsLeaveUnexplained) {
    const Table rows{1, {1, 1, 1, 11}};
    EXPECT_THAT((Partition{{1, {0, 10}}, {}, 1}.offset(rows)), ElementsAre(FloatNear(1, 1e-6F)));
    EXPECT_THAT((Partition{{1, {0, 10}}, {}, 0.5}.offset(rows)),
                ElementsAre(FloatNear(0.5F, 1e-6F)));
}

}  // namespace
}  // namespace chasm::test::adapting
