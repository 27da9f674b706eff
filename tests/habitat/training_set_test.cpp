#include "habitat/training_set.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "habitat/quota.hpp"

namespace chasm::test::habitat_training_set_tests {
namespace {

using namespace habitat;
using testing::ElementsAre;

/// One feature, counting up from `start`, with every tenth row NaN.
RowFile counting(float start, std::int64_t rows) {
    return {rows, [start](const Context& /*context*/) -> ReadRows {
                return [start](std::int64_t first, std::span<float> values) {
                    for (float& value : values) {
                        value = first % 10 == 9 ? NAN : start + static_cast<float>(first);
                        ++first;
                    }
                };
            }};
}

TrainingSet drawn_from(const std::vector<RowFile>& files, std::int64_t limit, std::uint64_t seed) {
    return {files, 1, limit, seed, {}};
}

std::vector<float> all_of(const TrainingSet& samples) {
    std::vector<float> rows;
    samples.read(0, samples.count(), rows);
    return rows;
}

TEST(Quotas, AreEqualAndPassOnWhatSmallCasesCannotFill) {
    EXPECT_THAT(equal_quotas({5, 100, 7}, 1000), ElementsAre(5, 100, 7));
    EXPECT_THAT(equal_quotas({50, 100, 70}, 30), ElementsAre(10, 10, 10));
    EXPECT_THAT(equal_quotas({100, 5, 100, 0}, 46), ElementsAre(21, 5, 20, 0));
    EXPECT_THAT(equal_quotas({3, 4}, INT64_MAX), ElementsAre(3, 4));
}

TEST(TrainingSet, LeavesOutRowsWithoutFeatures) {
    EXPECT_THAT(all_of(drawn_from({counting(0, 11), counting(50, 1)}, 100, 0)),
                ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 50));
}

TEST(TrainingSet, DrawsEachQuotaFromAllOverItsCase) {
    const auto draw = [](std::uint64_t seed) {
        return drawn_from({counting(0, 300000), counting(1e6, 100)}, 2090, seed);
    };
    const std::vector<float> rows = all_of(draw(0));
    ASSERT_EQ(rows.size(), 2090);
    EXPECT_EQ(rows[2000], 1e6);
    EXPECT_EQ(std::ranges::adjacent_find(rows, std::greater_equal{}), rows.end());
    EXPECT_NEAR(std::accumulate(rows.begin(), rows.begin() + 2000, 0.0) / 2000, 150000, 6000);
    EXPECT_NE(all_of(draw(1)), rows);

    std::vector<float> part;
    draw(0).read(700, 1350, part);
    EXPECT_EQ(part, std::vector(rows.begin() + 700, rows.begin() + 2050));
}

}  // namespace
}  // namespace chasm::test::habitat_training_set_tests
