#include <cmath>
#include <set>

#include "tests/support/expect_error.hpp"
#include "verify/feature_cases.hpp"
#include "verify/pairwise.hpp"
#include "verify/same_bits.hpp"

namespace chasm::test::verify_tests {
namespace {

TEST(Pairwise, EveryTwoValuesMeet) {
    const std::vector<int> values{4, 2, 8, 3, 5, 3};
    const auto rows = verify::pairwise_rows(values);
    for (std::size_t a = 0; a < values.size(); ++a) {
        for (std::size_t b = 0; b < a; ++b) {
            std::set<std::pair<int, int>> met;
            for (const std::vector<int>& row : rows) {
                met.emplace(row[a], row[b]);
            }
            EXPECT_EQ(met.size(), values[a] * values[b]);
        }
    }
}

TEST(Checks, FailJustPastTheirTolerance) {
    const std::vector<float> exact(haralick::all_features().size(), 1);
    const auto check_contrast = [&](float value) {
        verify::require_accurate(std::vector{value}, {haralick::Feature::contrast}, exact);
    };
    EXPECT_NO_THROW(check_contrast(1.000009F));
    EXPECT_ERROR(check_contrast(1.000011F), "contrast of voxel 0");
    EXPECT_ERROR(check_contrast(NAN), "contrast of voxel 0");
    EXPECT_ERROR(verify::require_same_bits<float>("zero", {0.0F}, {-0.0F}), "zero");
}

}  // namespace
}  // namespace chasm::test::verify_tests
