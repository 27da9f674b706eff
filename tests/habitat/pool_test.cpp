#include "habitat/pool.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

#include "core/random.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::habitat_pool_tests {
namespace {

using namespace habitat;

constexpr std::int64_t megabyte = 1 << 20;

struct Heard final : Observer {
    void progress(std::string_view /*step*/, double share) override { shares.push_back(share); }
    void warn(const std::string& text) override { warnings.push_back(std::stoul(text)); }
    bool cancelled() override { return is_cancelled; }

    std::vector<double> shares;
    std::vector<std::size_t> warnings;
    std::atomic<bool> is_cancelled = false;
};

void dawdle(std::size_t index) {
    std::this_thread::sleep_for(std::chrono::microseconds(Random(1).bits(index) % 2000));
}

TEST(Pool, ResultsAndWarningsComeInOrderOnTheCallingThread) {
    std::vector<std::size_t> expected(60);
    std::iota(expected.begin(), expected.end(), 0);
    for (const int threads : {1, 2, 7}) {
        Heard heard;
        std::vector<std::size_t> taken;
        map_cases(
            {{Backend::cpu, threads}, &heard}, expected.size(), "step",
            [](std::size_t index, const Context& own) {
                dawdle(index);
                own.warn(std::to_string(index));
                own.progress("own")(0.5);
                return index;
            },
            [&, caller = std::this_thread::get_id()](std::size_t /*index*/, std::size_t result) {
                EXPECT_EQ(std::this_thread::get_id(), caller);
                taken.push_back(result);
            });
        EXPECT_EQ(taken, expected);
        EXPECT_EQ(heard.warnings, expected);
        EXPECT_TRUE(std::ranges::is_sorted(heard.shares));
    }
}

TEST(Pool, TwoCasesRunAtOnce) {
    std::promise<void> second;
    for_each_case({{Backend::cpu, 2}}, 2, "", [&](std::size_t index, const Context& /*own*/) {
        if (index == 1) {
            second.set_value();
        } else {
            EXPECT_EQ(second.get_future().wait_for(std::chrono::minutes(1)),
                      std::future_status::ready);
        }
        return Sequel();
    });
}

TEST(Pool, CasesTogetherKeepToTheBudgetAndALargerOneRunsAlone) {
    const std::int64_t budget = 1024 * megabyte;
    std::atomic<std::int64_t> in_use = 0;
    std::atomic<int> done = 0;
    for_each_case({{Backend::cpu, 8}, nullptr, budget}, 200, "",
                  [&](std::size_t index, const Context& own) {
                      const std::int64_t bytes =
                          static_cast<std::int64_t>(1 + Random(2).bits(index) % 1200) * megabyte;
                      own.hold(bytes);
                      EXPECT_LE(in_use += bytes, std::max(budget, bytes));
                      dawdle(index);
                      in_use -= bytes;
                      ++done;
                      return Sequel();
                  });
    EXPECT_EQ(done, 200);
}

TEST(Pool, CasesThatAllAskForMoreDoNotWaitForever) {
    std::atomic<int> done = 0;
    for_each_case({{Backend::cpu, 4}, nullptr, 512 * megabyte}, 20, "",
                  [&](std::size_t index, const Context& own) {
                      own.hold(120 * megabyte);
                      dawdle(index);
                      own.hold(300 * megabyte);
                      ++done;
                      return Sequel();
                  });
    EXPECT_EQ(done, 20);
}

TEST(Pool, TheEarliestCasesErrorIsThrown) {
    const auto work = [](std::size_t index, const Context& /*own*/) {
        dawdle(index);
        return index < 9 ? Sequel() : throw Error("case " + std::to_string(index) + " failed");
    };
    EXPECT_ERROR(for_each_case({{Backend::cpu, 4}}, 1000, "", work), "case 9 failed");
}

TEST(Pool, CancellingStopsCasesThatWorkOrWait) {
    Heard heard;
    const auto work = [&](std::size_t /*index*/, const Context& own) -> Sequel {
        own.hold(400 * megabyte);
        for (heard.is_cancelled = true;; std::this_thread::yield()) {
            own.check();
        }
    };
    EXPECT_THROW(for_each_case({{Backend::cpu, 3}, &heard, 512 * megabyte}, 9, "", work),
                 Interrupted);
}

}  // namespace
}  // namespace chasm::test::habitat_pool_tests
