#include "clustering/habitats.hpp"

#include "clustering/agreement.hpp"
#include "clustering/partition.hpp"
#include "core/random.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::clustering_habitats_tests {
namespace {

using namespace clustering;
using testing::ElementsAre;

Habitats habitats_of(const std::vector<float>& weights, const std::vector<std::int64_t>& hits,
                     const Settings& settings) {
    return find_habitats(weights, hits, settings, 1);
}

TEST(Habitats, AreNumberedByFallingHitsAndThenByLowestUnit) {
    const Habitats found = habitats_of({0, 1, 50, 99}, {2, 2, 9, 4}, {3});
    EXPECT_THAT(found.unit_habitat, ElementsAre(2, 2, 1, 3));
    EXPECT_THAT(found.centroids, ElementsAre(50, 0.5, 99));
}

TEST(Habitats, UnitsWithoutHitsStayOutOfTheTreeAndJoinTheNearest) {
    const Habitats found = habitats_of({0, 1000, 10, 4}, {5, 0, 3, 0}, {2});
    EXPECT_THAT(found.tree_units, ElementsAre(0, 2));
    EXPECT_THAT(found.unit_habitat, ElementsAre(1, 2, 2, 1));
    EXPECT_THAT(habitats_of({0, 1000, 10, 4}, {5, 0, 3, 0}, {2, Weighting::none}).unit_habitat,
                ElementsAre(1, 2, 1, 1));
}

TEST(Habitats, RefinementMovesAUnitToTheNearerCentroid) {
    // Ward joins 4.5 to the light 7 and those to 11, but it lies nearer to 0 than to their
    // centroid.
    const std::vector<float> weights{0, 4.5, 7, 11};
    const std::vector<std::int64_t> hits{100, 1, 2, 90};
    EXPECT_THAT(habitats_of(weights, hits, {2, Weighting::hits, false}).unit_habitat,
                ElementsAre(1, 2, 2, 2));
    EXPECT_THAT(habitats_of(weights, hits, {2}).unit_habitat, ElementsAre(1, 1, 2, 2));
}

TEST(Habitats, RefinementNeverEmptiesAHabitat) {
    const std::vector<float> rows{0, 1, 9, 10};
    const std::vector<double> weights{1, 1, 2, 1};
    Partition partition({rows, weights}, {0, 1, 1, 2});
    partition.refine();
    EXPECT_EQ(partition.cluster_of(1), 0);
    EXPECT_EQ(partition.cluster_of(2), 1);
}

TEST(Habitats, NeedAsManyDistinctUnits) {
    EXPECT_ERROR(habitats_of({1, 1, 2, 2}, {1, 1, 1, 1}, {3}),
                 "only 2 distinct units for 3 habitats");
    EXPECT_ERROR(habitats_of({1, 1, 1}, {3, 2, 1}, {}), "no habitats to find");
}

TEST(Habitats, TheAutomaticCountFindsSeparateGroups) {
    for (int groups = 2; groups <= 10; ++groups) {
        std::vector<float> weights(std::size_t{200} * 10);
        for (std::size_t at = 0; at < weights.size(); ++at) {
            weights[at] = static_cast<float>(Random(groups).bell(at)) +
                          (at % 10 == at / 10 % groups ? 12.0F : 0.0F);
        }
        const Habitats found = habitats_of(weights, std::vector<std::int64_t>(200, 5), {});
        EXPECT_EQ(found.count, groups);
        EXPECT_EQ(found.count_scores.size(), 9);
    }
}

TEST(AdjustedRandIndex, ByHand) {
    using Labels = std::vector<std::uint8_t>;
    EXPECT_DOUBLE_EQ(adjusted_rand_index(Labels{1, 1, 2, 2, 0}, Labels{5, 5, 3, 3, 3}), 1);
    // One pair agrees, where chance gives 2 * 1/6 and the most is 1.5.
    EXPECT_DOUBLE_EQ(adjusted_rand_index(Labels{1, 1, 2, 2}, Labels{1, 1, 2, 3}), 4.0 / 7);
    EXPECT_DOUBLE_EQ(adjusted_rand_index(Labels{1, 1, 2, 2}, Labels{1, 2, 1, 2}), -0.5);
}

}  // namespace
}  // namespace chasm::test::clustering_habitats_tests
