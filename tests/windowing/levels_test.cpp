#include "windowing/levels.hpp"

#include <cmath>

#include "tests/support/expect_error.hpp"
#include "windowing/window.hpp"

namespace chasm::test::windowing_levels_tests {
namespace {

using namespace windowing;
using testing::ElementsAre;

LevelImage line(const std::vector<double>& values, const std::vector<int>& inside,
                const LevelSettings& settings, int reach = 9) {
    Volume<double> image({static_cast<int>(values.size()), 1, 1});
    Mask region(image.size(), 1);
    std::ranges::copy(values, image.values().begin());
    std::ranges::copy(inside, region.values().begin());
    return assign_levels(image, region, settings, {reach, reach, 0});
}

std::vector<int> levels_of(const LevelImage& image) {
    return {image.levels.values().begin(), image.levels.values().end()};
}

TEST(Levels, RoundingGivesTheRegion1024To2048LevelsAndLeavesWholeNumbers) {
    const LevelSettings rounding{.may_round = true};
    EXPECT_THAT(levels_of(line({0.5, 1.3, 3.5}, {}, rounding)), ElementsAre(256, 666, 1792));
    EXPECT_THAT(levels_of(line({-3, 0, 7}, {}, rounding)), ElementsAre(-3, 0, 7));
    EXPECT_THAT(levels_of(line({0, 1e6}, {}, rounding)), ElementsAre(0, 1953));
    EXPECT_THAT(levels_of(line({0.75, 0.75}, {}, rounding)), ElementsAre(1536, 1536));
    // With steps of 1/1024, the neighbor would lie past the limit on levels.
    EXPECT_THAT(levels_of(line({0.5, 1.5, 200}, {1, 1, 0}, rounding)),
                ElementsAre(128, 384, 51200));
}

TEST(Levels, FullKeepsValuesAndCountsNgFromOneOrBelow) {
    EXPECT_THAT(levels_of(line({-3, 0, 7}, {}, {})), ElementsAre(-3, 0, 7));
    EXPECT_EQ(line({-3, 0, 7}, {}, {}).level_count, 11);
    EXPECT_EQ(line({5, 7, 900}, {1, 1, 0}, {}).level_count, 7);
}

TEST(Levels, BinsOfFixedWidthStartAtTheOrigin) {
    EXPECT_THAT(levels_of(line({-12.5, -12, 0, 11.9, 12}, {}, {LevelMode::bin_width, 12})),
                ElementsAre(-1, 0, 1, 1, 2));
    EXPECT_THAT(levels_of(line({4, 5}, {}, {LevelMode::bin_width, 12, 5})), ElementsAre(0, 1));
    EXPECT_THAT(levels_of(line({-100, -13, 0}, {0, 1, 1}, {LevelMode::bin_width, 12, 0, true})),
                ElementsAre(-6, 1, 3));
}

TEST(Levels, BinCountSpansTheRegionAndClampsTheRest) {
    const LevelSettings four{.mode = LevelMode::bin_count, .count = 4};
    EXPECT_THAT(levels_of(line({-50, 0, 2.4, 2.5, 10, 99}, {0, 1, 1, 1, 1, 0}, four)),
                ElementsAre(1, 1, 1, 2, 4, 4));
    EXPECT_THAT(levels_of(line({3, 3}, {}, four)), ElementsAre(1, 1));
}

TEST(Levels, LinearSpansTheWholeImageAndRoundsHalvesUp) {
    const LevelSettings five{.mode = LevelMode::linear, .count = 5};
    EXPECT_THAT(levels_of(line({0, 1, 5, 8}, {0, 1, 1, 0}, five, 0)), ElementsAre(1, 3));
    EXPECT_THAT(levels_of(line({3, 3}, {}, five)), ElementsAre(0, 0));
}

TEST(Levels, OnlyVoxelsThatWindowsReachMatter) {
    const LevelImage image = line({0.5, 1, 2, 3, 1e9, 5, 6}, {0, 0, 1, 0, 0, 0, 1}, {}, 1);
    EXPECT_EQ(image.start.x, 1);
    EXPECT_THAT(levels_of(image), ElementsAre(1, 2, 3, no_level, 5, 6));
}

TEST(Levels, NonFiniteVoxelsLeaveTheRegion) {
    const LevelImage image = line({NAN, 4, INFINITY}, {}, {});
    EXPECT_THAT(levels_of(image), ElementsAre(no_level, 4, no_level));
    EXPECT_EQ(count_region(image.region, image.region.box()), 1);
    EXPECT_ERROR(line({NAN}, {}, {}), "no voxel with a finite value");
}

TEST(Levels, FractionsAndWideRangesAreRefusedWithARemedy) {
    EXPECT_ERROR(line({1, 2.5}, {}, {}), "2.5.*bin_width");
    EXPECT_EQ(line({-1, 65534}, {}, {}).highest, 65534);
    EXPECT_ERROR(line({-1, 65535}, {}, {}), "limit of 65,536");
    EXPECT_ERROR(line({1e300}, {}, {}), "past the limit");
}

TEST(SlicePlane, LiesAcrossAThickOrSingleAxis) {
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1, 1, 1}}), WindowShape::xy);
    // Stored sagittally, with y towards the feet.
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1, 1, 1.2}, {}, {0, 0, 1, 1, 0, 0, 0, -1, 0}}),
              WindowShape::xz);
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1, 1, 3}, {}, {0, 0, 1, 1, 0, 0, 0, -1, 0}}),
              WindowShape::xy);
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1.5, 1, 1}}), WindowShape::xy);
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1.6, 1, 1}}), WindowShape::yz);
    EXPECT_EQ(slice_plane({{9, 9, 9}, {1, 4, 2}}), WindowShape::xz);
    EXPECT_EQ(slice_plane({{9, 9, 1}, {5, 1, 1}}), WindowShape::xy);
    EXPECT_EQ(slice_plane({{9, 1, 9}, {1, 1, 1}}), WindowShape::xz);
}

}  // namespace
}  // namespace chasm::test::windowing_levels_tests
