#include "clustering/ward.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "clustering/reference/ward.hpp"
#include "core/random.hpp"
#include "core/simd.hpp"
#include "verify/som_cases.hpp"

namespace chasm::test::clustering_ward_tests {
namespace {

using namespace clustering;

void expect_same_tree(const std::vector<Merge>& found, const std::vector<Merge>& expected,
                      double tolerance) {
    ASSERT_EQ(found.size(), expected.size());
    for (std::size_t at = 0; at < found.size(); ++at) {
        ASSERT_EQ(std::tie(found[at].first, found[at].second, found[at].points),
                  std::tie(expected[at].first, expected[at].second, expected[at].points))
            << "merge " << at;
        ASSERT_NEAR(found[at].height, expected[at].height, tolerance * expected[at].height);
    }
}

std::vector<Merge> tree_of(const std::vector<float>& rows, const std::vector<double>& weights) {
    return ward({rows, weights}, 1);
}

TEST(Ward, HeightsByHand) {
    expect_same_tree(tree_of({0, 2, 7}, {1, 1, 1}),
                     {{0, 1, 2, 2}, {2, 3, std::sqrt(2 * (2.0 / 3) * 36), 3}}, 1e-15);
    // Heavy points are dear to merge: 20 * 4 for the first two, against 40/41 * 25.
    const double centroid = 87.0 / 41;
    expect_same_tree(tree_of({0, 2, 7}, {40, 40, 1}),
                     {{1, 2, std::sqrt(2 * 25 * 40.0 / 41), 2},
                      {0, 3, std::sqrt(2 * 40 * 41 / 81.0) * centroid, 3}},
                     1e-14);
    EXPECT_TRUE(tree_of({5}, {1}).empty());
}

TEST(Ward, TiesGoToTheLowestIndices) {
    expect_same_tree(tree_of({2, 1, 3, 0}, {1, 1, 1, 1}),
                     {{0, 1, 1, 2}, {2, 4, std::sqrt(3.0), 3}, {3, 5, std::sqrt(6.0), 4}}, 1e-15);
}

TEST(Ward, CutNumbersClustersByFirstPoint) {
    const std::vector<Merge> merges = tree_of({9, 0, 10, 1, 30}, {1, 1, 1, 1, 1});
    EXPECT_THAT(cut_tree(merges, 3), testing::ElementsAre(0, 1, 0, 1, 2));
    EXPECT_THAT(cut_tree(merges, 1), testing::Each(0));
    EXPECT_THAT(cut_tree(merges, 5), testing::ElementsAre(0, 1, 2, 3, 4));
}

TEST(Ward, EqualsTheReferenceOnRandomWeightedPoints) {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        const Random random(seed);
        const int count = 2 + static_cast<int>(random.bits(0) % 150);
        const auto rows = verify::make_samples(static_cast<verify::Cloud>(seed % 3), count,
                                               1 + static_cast<int>(seed % 18), seed);
        std::vector<double> weights(count);
        for (int point = 0; point < count; ++point) {
            weights[point] = static_cast<double>(1 + seed % 2 * (random.bits(point + 1) % 500));
        }
        expect_same_tree(tree_of(rows, weights), reference::ward({rows, weights}), 1e-9);
    }
}

TEST(Ward, HasTheSameBitsOnAnyThreadsAndTarget) {
    const auto rows = verify::make_samples(verify::Cloud::blobs, 1500, 7, 0);
    const std::vector<double> weights(1500, 1);
    const std::vector<Merge> expected = tree_of(rows, weights);
    for (const std::string& target : simd_targets()) {
        use_simd_target(target);
        expect_same_tree(ward({rows, weights}, 3), expected, 0);
    }
    use_simd_target(simd_targets().front());
}

}  // namespace
}  // namespace chasm::test::clustering_ward_tests
