#include "tests/support/backends.hpp"
#include "verify/filter_cases.hpp"

namespace chasm::test::filters_cases_tests {
namespace {

class FilterCases : public OnEachCase<verify::filter_cases> {};

TEST_P(FilterCases, AgreeWithTheReferenceAndInEveryBit) {
    EXPECT_NO_THROW(check(test_case(), &verify::FilterCase::compute, verify::require_same_results));
}

INSTANTIATE_TEST_SUITE_P(, FilterCases, FilterCases::parameters(), FilterCases::name);

}  // namespace
}  // namespace chasm::test::filters_cases_tests
