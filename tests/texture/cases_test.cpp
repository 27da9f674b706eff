#include <rapidcheck.h>

#include <map>
#include "core/random.hpp"
#include "tests/support/backends.hpp"
#include "texture/definitions.hpp"
#include "verify/same_bits.hpp"
#include "verify/texture_cases.hpp"

namespace chasm::test::texture_cases_tests {
namespace {

class TextureCases : public OnEachCase<verify::texture_cases> {};

TEST_P(TextureCases, AreAccurateWithTheSameBitsEverywhere) {
    EXPECT_NO_THROW(check(test_case(), &verify::TextureCase::compute,
                          [](const auto& found, const auto& expected) {
                              verify::require_same_bits("features", found, expected);
                          }));
}

INSTANTIATE_TEST_SUITE_P(, TextureCases, TextureCases::parameters(), TextureCases::name);

TEST(TextureMaps, MatchTheReferenceOnRandomSmallCases) {
    EXPECT_TRUE(rc::check([] {
        const auto below = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
        const auto shape = static_cast<windowing::WindowShape>(below(4));
        verify::TextureCase test{
            "random",
            static_cast<verify::Pattern>(below(verify::pattern_count)),
            {1 + below(6), 1 + below(5), 1 + below(4)},
            static_cast<verify::RegionKind>(below(3)),
            {3 + 2 * below(2), 1, shape, all_steps(shape), true,
             static_cast<windowing::Padding>(below(3)), below(2) == 1, below(2) == 1},
            {windowing::LevelMode::bin_count, 0, 0, false, 2 + below(8)}};
        test.seed = below(1000);
        check_against_reference(test, {Backend::cpu});
    }));
}

TEST(Occurrences, RiseHoweverUnevenlyTheValuesLie) {
    const Random random(0);
    for (const double outlier : {0.5, 1e9, 1e308}) {
        for (const int count : {1, 2, 9, 5000}) {
            std::vector<double> values{outlier, -outlier};
            for (int at = 0; at < count; ++at) {
                values.push_back(std::floor(3000 * random.uniform(at)) / 7);
            }
            std::map<double, std::int64_t> expected;
            std::ranges::for_each(values, [&](double value) { ++expected[value]; });
            std::vector<std::pair<const double, std::int64_t>> found;
            for (const auto [value, times] : texture::occurrences(values)) {
                found.emplace_back(value, times);
            }
            EXPECT_TRUE(std::ranges::equal(found, expected)) << outlier << " " << count;
        }
    }
}

}  // namespace
}  // namespace chasm::test::texture_cases_tests
