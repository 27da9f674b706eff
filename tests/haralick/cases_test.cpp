#include "tests/support/backends.hpp"
#include "verify/feature_cases.hpp"
#include "verify/same_bits.hpp"

namespace chasm::test::haralick_cases_tests {
namespace {

class FeatureCases : public OnEachCase<verify::feature_cases> {};

TEST_P(FeatureCases, AreAccurateWithTheSameBitsEverywhere) {
    EXPECT_NO_THROW(check(test_case(), &verify::FeatureCase::compute,
                          [](const auto& found, const auto& expected) {
                              verify::require_same_bits("features", found, expected);
                          }));
}

INSTANTIATE_TEST_SUITE_P(, FeatureCases, FeatureCases::parameters(), FeatureCases::name);

}  // namespace
}  // namespace chasm::test::haralick_cases_tests
