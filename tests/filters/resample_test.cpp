#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "filters/resample.hpp"
#include "filters/smooth.hpp"
#include "tests/support/volumes.hpp"

namespace chasm::test::filters_resample_tests {
namespace {

using namespace filters;
using testing::ElementsAre;
using testing::FloatNear;
using testing::IsNan;

TEST(Resample, WholeLinesGiveWhatSingleVoxelsDo) {
    Volume<double> image({9, 7, 5});
    for_each_voxel(image.box(),
                   [&](Index3 at) { image[at] = std::sin(linear_index(at, image.size())); });
    image[{4, 3, 2}] = NAN;
    const IndexMap straight{{0.7, 0, 0, 0, -1.3, 0, 0, 0, 1}, {-1.1, 6.2, 1}};
    // So slight a turn moves nothing, but takes the way of any map.
    IndexMap turned = straight;
    turned.matrix[1] = 1e-300;
    for (const Interpolation method :
         {Interpolation::nearest, Interpolation::linear, Interpolation::bspline}) {
        const Box box{{}, {15, 7, 5}};
        EXPECT_THAT(values_of(resample(image, straight, box, method, 2)),
                    testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12),
                                       values_of(resample(image, turned, box, method, 1))));
    }
}

TEST(Resample, AFinerGridKeepsTheCentre) {
    const Respaced fine =
        respace({{3, 1, 1}, {2, 1, 1}, {10, 0, 0}}, {1.0, std::nullopt, std::nullopt});
    EXPECT_EQ(fine.grid.size, (Index3{6, 1, 1}));
    EXPECT_EQ(fine.grid.origin[0], 9.5);
    const auto line = volume_of<double>({3, 1, 1}, {0, 4, 12});
    EXPECT_THAT(
        values_of(resample(line, fine.to_source, {{}, {7, 1, 1}}, Interpolation::linear, 1)),
        ElementsAre(0, 1, 3, 6, 10, 12, IsNan()));
    EXPECT_THAT(
        values_of(resample(line, fine.to_source, {{}, {6, 1, 1}}, Interpolation::nearest, 1)),
        ElementsAre(0, 0, 4, 4, 12, 12));
}

TEST(Resample, AMaskKeepsExactHalves) {
    const Respaced coarse = respace({{6, 1, 1}}, {2.0, std::nullopt, std::nullopt});
    EXPECT_THAT(values_of(resample(volume_of<std::uint8_t>({6, 1, 1}, {0, 0, 1, 0, 1, 1}),
                                   coarse.to_source, {{}, {3, 1, 1}}, Interpolation::linear, 1)),
                ElementsAre(0, 1, 1));
}

TEST(Resample, TheSplineFollowsACubicAndKeepsAGapToItself) {
    Volume<double> image({80, 1, 1});
    for_each_voxel(image.box(), [&](Index3 at) { image[at] = std::pow(at.x, 3); });
    image[{79, 0, 0}] = NAN;
    const Volume<double> shifted =
        resample(image, {.offset = {0.25, 0, 0}}, image.box(), Interpolation::bspline, 2);
    EXPECT_NEAR((shifted[{40, 0, 0}]), std::pow(40.25, 3), 1e-7);
    EXPECT_EQ(
        std::ranges::count_if(shifted.values(), [](double value) { return std::isnan(value); }), 1);
    // Beside the gap, only the finite neighbor counts.
    EXPECT_DOUBLE_EQ((shifted[{78, 0, 0}]), std::pow(78, 3));
}

TEST(IndexMap, RoundingFlipsAndSwapsAreLossless) {
    const Grid grid{{100, 100, 10}, {0.7, 0.7, 3}, {-10, 5, 0}};
    EXPECT_TRUE(map_between(grid, {grid.size, {0.70001, 0.7, 3}, {-10.001, 5, 0}}).lossless());
    EXPECT_FALSE(map_between(grid, {grid.size, {0.71, 0.7, 3}, grid.origin}).lossless());
    const IndexMap swapped = map_between(
        grid, {{10, 100, 100}, {3, 0.7, 0.7}, {-10, 5, 27}, {0, 1, 0, 0, 0, 1, -1, 0, 0}});
    EXPECT_TRUE(swapped.lossless());
    EXPECT_THAT(swapped(Index3{1, 2, 3}), ElementsAre(6, 1, 2));
    EXPECT_THAT(swapped.inverse()(Index3{6, 1, 2}), ElementsAre(1, 2, 3));
}

/// For a grid of one slice.
void smooth_slice(std::vector<float>& rows, const std::vector<std::int64_t>& voxels,
                  const Grid& grid, double deviation_mm) {
    SliceSmoother smoother(grid, {{}, grid.size}, Mask(grid.size, 1), rows.size() / voxels.size(),
                           deviation_mm, 2);
    smoother.add(0, rows, voxels);
    smoother.smooth(0, rows);
}

TEST(Smooth, WeighsOnlyTheRegionsVoxels) {
    // The voxels at 0 and 4 mm are two deviations apart; the one between has no features.
    std::vector<float> rows{0, NAN, 10};
    smooth_slice(rows, {0, 1, 2}, {{9, 1, 1}, {2, 1, 1}}, 2);
    const float weight = std::exp(-2.0F);
    EXPECT_THAT(rows, ElementsAre(FloatNear(10 * weight / (1 + weight), 1e-5), IsNan(),
                                  FloatNear(10 / (1 + weight), 1e-5)));
}

RC_GTEST_PROP(Smooth, KeepsAConstantOnAnyRegion, ()) {
    const auto chosen = *rc::gen::nonEmpty(
        rc::gen::container<std::set<std::int64_t>>(rc::gen::inRange<std::int64_t>(0, 600)));
    std::vector<float> rows(2 * chosen.size(), 3);
    smooth_slice(rows, {chosen.begin(), chosen.end()}, {{20, 30, 1}, {1, 1.5, 3}}, 2.5);
    RC_ASSERT(std::ranges::all_of(rows, [](float value) { return std::abs(value - 3) < 1e-5; }));
}

}  // namespace
}  // namespace chasm::test::filters_resample_tests
