#include <gmock/gmock.h>

#include <cmath>

#include "filters/mald.hpp"
#include "filters/similarity.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/volumes.hpp"

namespace chasm::test::filters_by_hand_tests {
namespace {

using namespace filters;
using testing::ElementsAre;
using testing::IsNan;

class FiltersByHand : public OnEachBackend {
protected:
    /// Checks that both methods, and both kinds of pixel, agree.
    static std::vector<std::uint8_t> defects(const std::vector<std::uint8_t>& row,
                                             MaldSettings settings) {
        const Index3 size{static_cast<int>(row.size()), 1, 1};
        Mask of_bytes(size, 7);
        Mask of_reals(size, 7);
        find_defects(volume_of(size, row), settings, execution(), of_bytes);
        settings.method = MaldMethod::running;
        find_defects(volume_of<double>(size, {row.begin(), row.end()}), settings, execution(),
                     of_reals);
        EXPECT_EQ(values_of(of_bytes), values_of(of_reals));
        return values_of(of_bytes);
    }
};

TEST_P(FiltersByHand, ADefectReachesTheThresholdAndStaysUnderTheEdge) {
    // The middle pixel has L = 101 and R = 98.5, so |L - R| = 2.5 and it lies 29.75 below them.
    const std::vector<std::uint8_t> row{100, 102, 0, 70, 255, 99, 98};
    EXPECT_THAT(defects(row, {2, 1, 2.6, 29.75}), ElementsAre(0, 0, 0, 1, 0, 0, 0));
    EXPECT_THAT(defects(row, {2, 1, 2.5, 29.75}), testing::Each(0));
    EXPECT_THAT(defects(row, {2, 1, 2.6, 29.76}), testing::Each(0));
    EXPECT_THAT(defects(row, {3, 1, 99, 0}), testing::Each(0));
}

TEST_P(FiltersByHand, TheLocalDifferenceMirrorsRows) {
    // The row goes on as 2 1 | 1 2 4.5 | 4.5 2.
    const auto image = volume_of<double>({3, 1, 1}, {1, 2, 4.5});
    EXPECT_THAT(values_of(local_difference(image, {1, 1}, execution())),
                ElementsAre(2.25, 0.75, -3));
}

TEST_P(FiltersByHand, ThresholdsComeFromCleanSamples) {
    // The three inner pixels have |L - R| = 2, 0, 4 and lie 5, -4, 2 below their sides.
    const std::vector clean{volume_of<double>({5, 1, 1}, {16, 10, 14, 10, 10})};
    const std::vector flat{Volume<double>({5, 1, 1}, 9)};
    EXPECT_DOUBLE_EQ(edge_for(clean, {1, 0}, execution()), 3 * 2 / 0.6745);
    EXPECT_DOUBLE_EQ(threshold_for(clean, {1, 0, 3}, execution()), 1.25 * 5);
    EXPECT_EQ(edge_for(flat, {1, 0}, execution()), 1);
    EXPECT_EQ(threshold_for(flat, {1, 0}, execution()), 1);
}

TEST_P(FiltersByHand, ChiSquareTakesTheFirstOfTheMostSimilarNeighbors) {
    // From 6, both 10 and 3 give 1.
    const auto image = volume_of<float>({3, 3, 1}, {0, 18, 10, 2, 6, 3, 0, 30, 12});
    std::vector<float> minimum(9);
    std::vector<std::uint8_t> neighbor(9);
    std::vector<float> planes(72);
    chi_square_similarity(image, execution(), {minimum, neighbor});
    EXPECT_THAT(minimum, ElementsAre(0, 64.0F / 28, 1, 2, 1, 1, 0, 324.0F / 42, 2));
    EXPECT_THAT(neighbor, ElementsAre(4, 4, 5, 1, 2, 3, 1, 4, 0));
    chi_square_similarity(image, execution(), {minimum, {}, planes});
    EXPECT_THAT(std::vector({planes[4], planes[13], planes[22], planes[31], planes[40], planes[49],
                             planes[58], planes[67]}),
                ElementsAre(6, 6, 1, 2, 1, 6, 16, 2));
    EXPECT_THAT(planes[0], IsNan());
}

TEST_P(FiltersByHand, SlicesAreNoNeighbors) {
    std::vector<float> minimum(2, 9);
    std::vector<std::uint8_t> neighbor(2);
    chi_square_similarity(volume_of<float>({1, 1, 2}, {1, 2}), execution(), {minimum, neighbor});
    EXPECT_THAT(minimum, ElementsAre(0, 0));
    EXPECT_THAT(neighbor, testing::Each(no_neighbor));
}

INSTANTIATE_ON_EACH_BACKEND(FiltersByHand);

}  // namespace
}  // namespace chasm::test::filters_by_hand_tests
