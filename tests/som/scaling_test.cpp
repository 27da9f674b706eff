#include "som/scaling.hpp"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

#include "som/quantiles.hpp"

namespace chasm::test::som_scaling_tests {
namespace {

using namespace som;

std::vector<float> scaled(std::vector<float> values, ScalingMethod method) {
    fit_scaling(SampleView(values, 1), method, 2).apply(values, 2);
    return values;
}

auto near(const std::vector<double>& expected) {
    return testing::Pointwise(testing::DoubleNear(1e-6), expected);
}

TEST(Scaling, UsualMethods) {
    EXPECT_THAT(scaled({1, 1, 5, 5}, ScalingMethod::zscore), near({-1, -1, 1, 1}));
    EXPECT_THAT(scaled({2, 3, 6}, ScalingMethod::minmax), near({0, 0.25, 1}));
    EXPECT_THAT(scaled({2, 3, 6}, ScalingMethod::none), near({2, 3, 6}));
}

TEST(Scaling, RobustStandardizesTheAsinh) {
    // Median 3 and IQR 2.
    const double near_one = std::asinh(0.5);
    const double far = std::asinh(50.0);
    const double sd = std::sqrt((2 * near_one * near_one + 2 * far * far) / 5);
    EXPECT_THAT(scaled({-97, 2, 3, 4, 103}, ScalingMethod::robust),
                near({-far / sd, -near_one / sd, 0, near_one / sd, far / sd}));
}

TEST(Scaling, RobustTakesTheDeviationWhereTheIqrIsZero) {
    const std::vector<float> values{1, 1, 1, 1, 6};
    EXPECT_DOUBLE_EQ(fit_scaling(SampleView(values, 1), ScalingMethod::robust, 1).spread[0], 2);
    EXPECT_THAT(scaled(values, ScalingMethod::robust), near({-0.5, -0.5, -0.5, -0.5, 2}));
}

TEST(Scaling, AConstantFeatureBecomesZeroEvenOnNewValues) {
    for (const ScalingMethod method :
         {ScalingMethod::robust, ScalingMethod::zscore, ScalingMethod::minmax}) {
        const std::vector<float> constant(5000, 0.1F);
        std::vector<float> values{0.1F, 7};
        fit_scaling(SampleView(constant, 1), method, 2).apply(values, 1);
        EXPECT_THAT(values, testing::ElementsAre(0, 0));
    }
}

RC_GTEST_PROP(Quartiles, EqualThoseOfTheSortedValues, ()) {
    const auto close_together = rc::gen::map(
        rc::gen::inRange(-9, 9), [](int step) { return 1 + 0x1p-23F * static_cast<float>(step); });
    auto values = *rc::gen::nonEmpty(rc::gen::container<std::vector<float>>(
        rc::gen::oneOf(rc::gen::arbitrary<float>(), close_together)));
    const Quartiles found = quartiles(SampleView(values, 1), 2).front();
    std::ranges::sort(values);
    const auto quantile = [&](double share) {
        const double place = share * static_cast<double>(values.size() - 1);
        const double below = values[static_cast<std::size_t>(place)];
        return below + (values[static_cast<std::size_t>(std::ceil(place))] - below) *
                           (place - std::floor(place));
    };
    RC_ASSERT(found.lower == quantile(0.25));
    RC_ASSERT(found.median == quantile(0.5));
    RC_ASSERT(found.upper == quantile(0.75));
}

}  // namespace
}  // namespace chasm::test::som_scaling_tests
