#include "tests/support/backends.hpp"
#include "verify/som_cases.hpp"

namespace chasm::test::som_cases_tests {
namespace {

class SomCases : public OnEachCase<verify::som_cases> {};

TEST_P(SomCases, AreAccurateWithTheSameBitsEverywhere) {
    EXPECT_NO_THROW(check(test_case(), &verify::SomCase::train, verify::require_same_map));
}

INSTANTIATE_TEST_SUITE_P(, SomCases, SomCases::parameters(), SomCases::name);

}  // namespace
}  // namespace chasm::test::som_cases_tests
