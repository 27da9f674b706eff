#include <gmock/gmock.h>

#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"
#include "haralick/region.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/volumes.hpp"

namespace chasm::test::haralick_region_tests {
namespace {

using namespace haralick;

class RegionByHand : public OnEachBackend {
protected:
    /// The slices 1 1 / 2 x and 1 4 / x x, where x is outside the region.
    LevelImage image_ =
        assign_levels(volume_of<double>({2, 2, 2}, {1, 1, 2, 9, 1, 4, 9, 9}),
                      volume_of<std::uint8_t>({2, 2, 2}, {1, 1, 1, 0, 1, 1, 0, 0}), {}, {});

    double contrast(Aggregation aggregation, const RegionSettings& settings = {}) const {
        return region_features(image_, settings, aggregation,
                               execution())[static_cast<int>(Feature::contrast)];
    }
};

TEST_P(RegionByHand, EachAggregationAveragesItsOwnMatrices) {
    // Squared differences in slice 0: 0 along x, 1 along y, 1 on a diagonal. In slice 1: 9 along x.
    EXPECT_DOUBLE_EQ(contrast(Aggregation::averaged_2d), 11.0 / 4);
    EXPECT_DOUBLE_EQ(contrast(Aggregation::slice_merged_2d), (2.0 / 3 + 9) / 2);
    EXPECT_DOUBLE_EQ(contrast(Aggregation::direction_merged_25d), (4.5 + 1 + 1) / 3);
    EXPECT_DOUBLE_EQ(contrast(Aggregation::merged_25d), 11.0 / 4);
    // Between slices: 0 and 9 straight up, and 9, 0, 1 and 4 in four slanted directions.
    EXPECT_DOUBLE_EQ(contrast(Aggregation::averaged_3d), (6.5 + 4.5 + 14) / 8);
    EXPECT_DOUBLE_EQ(contrast(Aggregation::merged_3d), (11.0 + 23) / 10);
    EXPECT_TRUE(std::isnan(contrast(Aggregation::merged_3d, {.distance = 2})));
}

TEST_P(RegionByHand, TheEightNeighborMatrixIsTheMergedSymmetricOne) {
    EXPECT_EQ(region_matrix(image_, {}, Aggregation::merged_25d, execution()),
              (std::vector<MatrixCell>{{1, 1, 2}, {1, 2, 2}, {1, 4, 1}, {2, 1, 2}, {4, 1, 1}}));
    EXPECT_EQ(region_matrix(image_, {1, false, WindowShape::xy, {{0, -1, 0}}},
                            Aggregation::merged_25d, execution()),
              (std::vector<MatrixCell>{{2, 1, 1}}));
}

TEST_P(RegionByHand, BandsOfAMatrixChangeNoBitAndCanBeStopped) {
    Volume<double> values({40, 30, 3});
    std::uint64_t draw = 0;
    std::ranges::generate(values.values(),
                          [&] { return static_cast<double>(Random(1).bits(draw++) % 700) - 300; });
    const LevelImage image = assign_levels(values, Mask(values.size(), 1), {}, {});
    for (const bool symmetric : {true, false}) {
        const auto features = [&](const RegionLimits& limits) {
            return region_features(image, {1, symmetric}, Aggregation::merged_3d, execution(),
                                   limits);
        };
        EXPECT_EQ(features({1 << 17}), features({}));
        if (execution().backend != Backend::reference) {
            EXPECT_THROW(features({1 << 17, [](double /*share*/) { throw Interrupted(); }}),
                         Interrupted);
        }
    }
}

INSTANTIATE_ON_EACH_BACKEND(RegionByHand);

}  // namespace
}  // namespace chasm::test::haralick_region_tests
