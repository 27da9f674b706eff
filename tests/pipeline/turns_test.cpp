#include "pipeline/turns.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

#include "pipeline/record.hpp"

namespace chasm::test::turns_tests {
namespace {

using namespace pipeline;

TEST(Turns, OneThreadDoesAllUntilOverlapIsWanted) {
    std::vector<std::thread::id> threads(4);
    std::latch last_two(2);
    take_turns(
        threads.size(), [&] { return threads[1] != std::thread::id(); },
        [&](std::size_t index) {
            threads[index] = std::this_thread::get_id();
            if (index >= 2) {
                out_of_turn([&] { last_two.arrive_and_wait(); });
            }
        });
    EXPECT_EQ(threads[0], std::this_thread::get_id());
    EXPECT_EQ(threads[1], std::this_thread::get_id());
    EXPECT_NE(threads[2], threads[3]);
}

TEST(Turns, WarningsAreKeptInTheOrderOfTheCases) {
    const Quiet quiet;
    Record record;
    record.warn("", "before");
    std::latch second_warned(1);
    take_turns(
        2, [] { return true; },
        [&](std::size_t index) {
            out_of_turn([&] {
                if (index == 0) {
                    second_warned.wait();
                }
                Listener([&](const std::string& text) {
                    record.warn("", text);
                }).warn(std::to_string(index));
                if (index == 1) {
                    second_warned.count_down();
                }
            });
        });
    record.warn("", "after");
    EXPECT_EQ(record.warnings, (std::vector<std::string>{"before", "0", "1", "after"}));
}

TEST(Turns, EitherThreadsExceptionArrives) {
    for (const std::size_t failing : {0, 1}) {
        std::latch both(2);
        const auto work = [&](std::size_t index) {
            out_of_turn([&] { both.arrive_and_wait(); });
            if (index == failing) {
                throw Interrupted();
            }
        };
        EXPECT_THROW(take_turns(2, [] { return true; }, work), Interrupted);
    }
}

}  // namespace
}  // namespace chasm::test::turns_tests
