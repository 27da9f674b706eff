#include <gtest/gtest.h>

#include "core/random.hpp"
#include "tests/fuzz/parsers.hpp"

namespace chasm::test::fuzz_parsers_tests {
namespace {

std::string mutated(std::string bytes, Random random) {
    constexpr std::array<std::string_view, 12> words{"",   "0",  "-1", "1e99", "nan", "\\",
                                                     "\n", "\"", "[",  "]",    ",",   "65536"};
    for (std::uint64_t draw = 0, end = 3 + random.bits(99) % 3 * 3; draw < end; draw += 3) {
        const std::size_t at = random.bits(draw) % bytes.size();
        bytes.replace(at, random.bits(draw + 1) % 3,
                      words.at(random.bits(draw + 2) % words.size()));
    }
    return bytes;
}

TEST(Parsers, TakeOrRefuseMutatedInputButNeverFailOtherwise) {
    for (const auto& [name, parse] : parsers()) {
        EXPECT_TRUE(parse(sound_input(name))) << name;
        int refused = 0;
        for (int seed = 0; seed < (name == "artifact" ? 60 : 400); ++seed) {
            ASSERT_NO_THROW(refused += parse(mutated(sound_input(name), Random(seed))) ? 0 : 1)
                << name << ", seed " << seed;
        }
        EXPECT_GT(refused, 0) << name;
    }
}

}  // namespace
}  // namespace chasm::test::fuzz_parsers_tests
