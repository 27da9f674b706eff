#include "habitat/excerpt.hpp"

#include <gmock/gmock.h>

#include "core/random.hpp"
#include "habitat/habitat.hpp"

namespace chasm::test::habitat_excerpt_tests {
namespace {

using namespace habitat;

TEST(Excerpt, HasTheWholeCasesFeaturesOnItsGrid) {
    const Grid grid{{70, 61, 9}, {1, 1, 3}, {-4, 2, 8}};
    const Grid coarse{{40, 40, 9}, {2, 2, 3}, {-9.5, -3, 8}};
    const auto noise = [](Index3 size, int seed) {
        Volume<float> image(size);
        for_each_voxel(image.box(), [&](Index3 at) {
            image[at] =
                static_cast<float>(100 + at.x + 5 * Random(seed).bell(linear_index(at, size)));
        });
        return image;
    };
    // Whole but for a voxel far away, so that nothing may be rounded.
    Volume<float> first = noise(grid.size, 1);
    for (float& value : first.values().subspan(1)) {
        value = std::round(value);
    }
    const Volume<float> second = noise(coarse.size, 2);
    Mask mask(grid.size);
    for_each_voxel({{31, 26, 3}, {9, 8, 3}}, [&](Index3 at) { mask[at] = 1; });
    const Case subject{"", {{first, grid}, {second, coarse}}, {{mask, grid}}};
    for (const bool resamples : {false, true}) {
        habitat::Settings settings = coherent({"a", "b"});
        settings.surroundings = false;
        settings.resample_mm = resamples ? Resampling({0.7, 0.7, std::nullopt}) : std::nullopt;
        for (Channel& channel : settings.channels) {
            channel.features = {"intensity", "firstorder_mean"};
            channel.preprocess.interpolation = filters::Interpolation::bspline;
            channel.preprocess.normalize = true;
            channel.preprocess.baseline = Baseline::image;
        }
        const PlacedCase part = excerpt_of(place(subject, settings), settings, {});
        EXPECT_LT(voxel_count(part.channels[0].grid.size), voxel_count(grid.size) / 2);
        const FeatureMaps whole = extract(prepare(subject, settings), settings);
        const FeatureMaps found = extract(prepare(part, settings), settings);
        const std::int64_t rows = whole.layout().voxels;
        EXPECT_EQ(found.layout().grid.size, whole.layout().grid.size);
        ASSERT_EQ(found.layout().voxels, rows);
        EXPECT_EQ(found.read_voxels(0, rows), whole.read_voxels(0, rows));
        const auto values = [](const FeatureMaps& own) {
            return std::vector(own.values().begin(), own.values().end());
        };
        EXPECT_THAT(values(found), testing::Pointwise(testing::FloatNear(1e-4F), values(whole)));
    }
}

}  // namespace
}  // namespace chasm::test::habitat_excerpt_tests
