// Clusterers, supervoxels, rings and channel steps, on images whose answer is known.

#include <gmock/gmock.h>

#include "core/random.hpp"
#include "habitat/habitat.hpp"

namespace chasm::test::habitat_methods_tests {
namespace {

using namespace habitat;

habitat::Settings on_intensity(Method method = Method::kmeans) {
    habitat::Settings settings{.channels = {{.features = {"intensity"}}}, .method = method};
    settings.scaling.method = som::ScalingMethod::none;
    settings.som.lattice = {4, 4};
    settings.som.epochs = 10;
    return settings;
}

/// Stripes of 20 columns around 0, 100 and 200, with deviations of 2, 4 and 6.
Volume<double> stripes() {
    Volume<double> image({60, 50, 1});
    for_each_voxel(image.box(), [&](Index3 at) {
        const int stripe = at.x / 20;
        image[at] =
            100 * stripe + 2 * (stripe + 1) * Random(3).bell(linear_index(at, image.size()));
    });
    return image;
}

void expect_stripes(const Volume<std::uint8_t>& labels) {
    const std::array first{labels[{5, 0, 0}], labels[{25, 0, 0}], labels[{45, 0, 0}]};
    EXPECT_THAT(first, testing::UnorderedElementsAre(1, 2, 3));
    for_each_voxel(labels.box(), [&](Index3 at) { ASSERT_EQ(labels[at], first.at(at.x / 20)); });
}

TEST(Clusterers, EachFindsThreeStripesAndTheirNumber) {
    const Volume<double> image = stripes();
    const Case subject{"stripes", {ImageView(image)}};
    for (const Method method : {Method::som_ward, Method::kmeans, Method::gmm}) {
        SCOPED_TRACE(static_cast<int>(method));
        expect_stripes(predict(fit(subject, on_intensity(method)), subject).labels.on_input_grid());
    }
}

TEST(Clusterers, CentresAreTheStripesMeans) {
    const Volume<double> image = stripes();
    std::vector<double> means(3);
    for_each_voxel(image.box(), [&](Index3 at) { means[at.x / 20] += image[at] / 1000; });
    for (const Method method : {Method::kmeans, Method::gmm}) {
        habitat::Settings settings = on_intensity(method);
        settings.clustering.habitats = 3;
        const Model model = fit(Case{"stripes", {ImageView(image)}}, settings);
        std::vector<double> centres(model.habitats.centroids.begin(),
                                    model.habitats.centroids.end());
        std::ranges::sort(centres);
        EXPECT_THAT(centres, testing::Pointwise(testing::DoubleNear(1e-3), means));
    }
}

TEST(Supervoxels, FollowEdgesAndGetOneHabitatEach) {
    const Volume<double> image = stripes();
    const Case subject{"stripes", {ImageView(image)}};
    habitat::Settings settings = on_intensity();
    settings.clustering.habitats = 3;
    settings.supervoxels = {.count = 30};
    const Labels labels = predict(fit(subject, settings), subject).labels;
    std::map<std::int32_t, int> stripe_of;
    for (int row = 0; row < 3000; ++row) {
        ASSERT_EQ(stripe_of.emplace(labels.supervoxels.at(row), row % 60 / 20).first->second,
                  row % 60 / 20);
    }
    EXPECT_THAT(stripe_of.size(), testing::AllOf(testing::Gt(3), testing::Lt(1000)));
    expect_stripes(labels.on_input_grid());
}

/// Cubes of 3 voxels a side in an image whose value is x.
Description with_rings(Index3 size, const std::vector<Index3>& corners) {
    Volume<float> image(size);
    for_each_voxel(image.box(), [&](Index3 at) { image[at] = static_cast<float>(at.x); });
    Mask mask(size);
    for (const Index3 corner : corners) {
        for_each_voxel({corner, {3, 3, 3}}, [&](Index3 at) { mask[at] = 1; });
    }
    const Case subject{"cubes", {{image, {size}}}, {{mask, {size}}}};
    habitat::Settings settings = on_intensity();
    settings.clustering.habitats = 2;
    settings.rings_mm = {1, 1.5};
    return predict(fit(subject, settings), subject).description;
}

TEST(Rings, HoldTheVoxelsWithinTheirWidth) {
    // Within 1 mm lie 6 faces of 9 voxels, and within 1.5 mm also 12 edges of 3.
    const std::vector<RingSummary> rings = with_rings({11, 11, 11}, {{4, 4, 4}}).whole.rings;
    EXPECT_EQ(std::tuple(rings.at(0).voxels, rings.at(1).voxels, rings[0].covered_share),
              std::tuple(54, 90, 1));
    EXPECT_DOUBLE_EQ(rings[1].values.at(0).mean, 5);
}

TEST(Rings, SayHowMuchOfThemTheImageCovers) {
    const RingSummary ring = with_rings({11, 11, 11}, {{4, 4, 0}}).whole.rings.at(0);
    EXPECT_EQ(ring.voxels, 45);
    EXPECT_DOUBLE_EQ(ring.covered_share, 45.0 / 54);
}

TEST(Rings, OfDistantLesionsAddUp) {
    const Description far =
        with_rings({160, 150, 90}, {{4, 4, 4}, {150, 140, 80}, {4, 140, 5}, {70, 4, 0}});
    EXPECT_EQ(far.lesions.size(), 4);
    const RingSummary& ring = far.whole.rings.at(0);
    EXPECT_EQ(ring.voxels, 3 * 54 + 45);
    EXPECT_NEAR(ring.values.at(0).mean, (54.0 * (5 + 151 + 5) + 45 * 71) / (3 * 54 + 45), 1e-9);
}

TEST(ChannelSteps, SeeAllThatTheyReachAndFollowEachOther) {
    const Index3 size{120, 8, 1};
    Volume<double> image(size);
    for_each_voxel(image.box(), [&](Index3 at) { image[at] = at.x * at.x; });
    Mask mask(size);
    mask[{30, 4, 0}] = mask[{31, 4, 0}] = 1;
    const ChannelStep difference{
        [](const Grid& /*grid*/, const Box& /*box*/) { return Index3{25, 0, 0}; },
        [](Volume<double> values, const Grid& /*grid*/, const habitat::Context& /*context*/) {
            for_each_voxel(values.box(), [&](Index3 at) {
                const Index3 next{std::min(at.x + 25, values.size().x - 1), at.y, at.z};
                values[at] = values[next] - values[at];
            });
            return values;
        }};
    habitat::Settings settings = on_intensity();
    const auto features = [&] {
        const FeatureMaps maps =
            extract(prepare({"squares", {{image, {size}}}, {{mask, {size}}}}, settings), settings);
        return std::vector(maps.values().begin(), maps.values().end());
    };
    // (x + 25)^2 - x^2, and its difference in turn.
    settings.channels[0].steps = {difference};
    EXPECT_THAT(features(), testing::ElementsAre(50 * 30 + 625, 50 * 31 + 625));
    settings.channels[0].steps = {difference, difference};
    EXPECT_THAT(features(), testing::ElementsAre(1250, 1250));
}

}  // namespace
}  // namespace chasm::test::habitat_methods_tests
