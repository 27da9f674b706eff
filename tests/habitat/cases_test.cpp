#include "tests/support/backends.hpp"
#include "verify/method_cases.hpp"

namespace chasm::test::method_cases_tests {
namespace {

class MethodCases : public OnEachCase<verify::method_cases> {};

TEST_P(MethodCases, HaveTheSameBitsEverywhere) {
    EXPECT_NO_THROW(check_same_bits_as_cpu(test_case(), {std::get<0>(GetParam()), 4}));
}

INSTANTIATE_TEST_SUITE_P(, MethodCases, MethodCases::parameters(), MethodCases::name);

}  // namespace
}  // namespace chasm::test::method_cases_tests
