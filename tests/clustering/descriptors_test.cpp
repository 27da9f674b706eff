#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "clustering/agreement.hpp"
#include "clustering/descriptors.hpp"
#include "clustering/habitats.hpp"
#include "clustering/partition.hpp"
#include "tests/support/volumes.hpp"

namespace chasm::test::clustering_descriptors_tests {
namespace {

using namespace clustering;
using testing::ElementsAre;
using testing::Pair;
using Labels = std::vector<std::uint8_t>;

Labels cleaned(const Labels& row, int least, SmallPieces treatment) {
    auto labels = volume_of({static_cast<int>(row.size()), 1, 1}, row);
    remove_small_pieces(labels, least, treatment);
    return values_of(labels);
}

TEST(SmallPieces, MergeSmallestFirstAndGrowAsTheyDo) {
    // The single 3 joins the lower of two equal neighbors, which is then large enough.
    EXPECT_EQ(cleaned({2, 2, 2, 1, 1, 3, 2, 2, 2}, 3, SmallPieces::merge),
              (Labels{2, 2, 2, 1, 1, 1, 2, 2, 2}));
    EXPECT_EQ(cleaned({1, 0, 2, 254, 3, 1}, 3, SmallPieces::merge), (Labels{1, 0, 2, 254, 1, 1}));
    EXPECT_EQ(cleaned({1, 1, 2, 254, 0}, 2, SmallPieces::mark), (Labels{1, 1, 255, 254, 0}));
}

TEST(SmallPieces, JoinTheHabitatTheyTouchMost) {
    auto labels = volume_of<std::uint8_t>({3, 3, 1}, {1, 2, 2, 1, 3, 2, 1, 2, 2});
    remove_small_pieces(labels, 2, SmallPieces::merge);
    EXPECT_EQ((labels[{1, 1, 0}]), 2);
}

TEST(Descriptors, ByHand) {
    // 1 1 2 0 0
    // 2 2 0 0 1    A corner joins the last 2 of the first row; the 1 and the 254 are a second
    // lesion. 0 0 0 0 254
    const auto labels =
        volume_of<std::uint8_t>({5, 3, 1}, {1, 1, 2, 0, 0, 2, 2, 0, 0, 1, 0, 0, 0, 0, 254});
    const CaseDescriptors found = describe(
        labels, volume_of<float>({5, 3, 1}, {1, 3, 5, 0, 0, 5, 5, 0, 0, 8, 0, 0, 0, 0, 99}), 3,
        labels.size());
    const Descriptors& whole = found.whole;
    EXPECT_EQ(std::tuple(whole.voxels(), whole.without_features, whole.habitats[0].pieces,
                         whole.habitats[1].pieces, whole.habitats[2].voxels),
              std::tuple(6, 1, 2, 2, 0));
    EXPECT_DOUBLE_EQ(whole.habitats[0].mean, 4);
    EXPECT_DOUBLE_EQ(whole.habitats[0].deviation, std::sqrt(26.0 / 3));
    EXPECT_DOUBLE_EQ(whole.share_entropy(), 1);
    EXPECT_DOUBLE_EQ(whole.ith_score(), 1 - (2.0 / 2 + 2.0 / 2) / 6);
    EXPECT_THAT(whole.faces,
                ElementsAre(Pair(Pair(0, 1), 6), Pair(Pair(0, 2), 7), Pair(Pair(1, 2), 3)));
    ASSERT_EQ(found.lesions.size(), 2);
    EXPECT_EQ(std::tuple(found.lesions[0].voxels(), found.lesions[1].habitats[0].mean,
                         found.lesions[1].without_features),
              std::tuple(5, 8.0, 1));
}

RC_GTEST_PROP(Matching, NoOtherPermutationAgreesMore, ()) {
    const auto some_labels =
        rc::gen::container<Labels>(40, rc::gen::resize(100, rc::gen::inRange<std::uint8_t>(1, 6)));
    Overlap overlap;
    overlap.add(*some_labels, *some_labels);
    const auto agreeing = [&](const Labels& matching) {
        std::int64_t voxels = 0;
        for (int label = 1; label <= 5; ++label) {
            voxels += overlap.at(matching[label], label);
        }
        return voxels;
    };
    std::int64_t most = 0;
    Labels order{0, 1, 2, 3, 4, 5};
    do {
        most = std::max(most, agreeing(order));
    } while (std::next_permutation(order.begin() + 1, order.end()));
    RC_ASSERT(agreeing(overlap.best_matching()) == most);
}

TEST(Partition, SeparationIsDistanceOverDeviations) {
    const std::vector<float> rows{0, 2, 8, 14, 100};
    const std::vector<double> weights{1, 1, 1, 1, 1};
    EXPECT_DOUBLE_EQ(Partition({rows, weights}, {0, 0, 1, 1, 2}).weakest_separation(),
                     10.0 / (1 + 3));
}

TEST(Partition, RestartsLeaveALocalOptimum) {
    // Ward joins 4 and 6, and then 0, for a sum of squares of 18.67, and refinement keeps that. A
    // cut in the middle has 18.125.
    const std::vector<float> weights{0, 4, 6, 10.5};
    const std::vector<std::int64_t> hits(4, 1);
    EXPECT_THAT(find_habitats(weights, hits, {2}, 1).unit_habitat, ElementsAre(1, 1, 1, 2));
    EXPECT_THAT(find_habitats(weights, hits, {.habitats = 2, .restarts = 20}, 1).unit_habitat,
                ElementsAre(1, 1, 2, 2));
}

}  // namespace
}  // namespace chasm::test::clustering_descriptors_tests
