#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <latch>
#include <numeric>

#include "core/grid.hpp"
#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "core/random.hpp"
#include "core/simd.hpp"
#include "core/volume.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test::core_tests {
namespace {

TEST(PortableMath, AgreesWithTheCLibrary) {
    const Random random(0);
    for (int draw = 0; draw < 20000; ++draw) {
        const double x = std::ldexp(1 + random.uniform(draw), draw % 120 - 60);
        const double small = 80 * (random.uniform(draw) - 0.5);
        ASSERT_NEAR(portable::log2(x), std::log2(x), 1e-14 * std::abs(std::log2(x)));
        ASSERT_NEAR(portable::asinh(-x), std::asinh(-x), 1e-14 * std::asinh(x));
        ASSERT_NEAR(portable::exp(small), std::exp(small), 1e-14 * std::exp(small));
    }
    EXPECT_EQ(portable::log2(1024), 10);
    EXPECT_EQ(portable::exp(0), 1);
}

TEST(Random, GivesThePublishedSplitMix64Sequence) {
    EXPECT_EQ(Random(0).bits(0), 0xe220a8397b1dcdaf);
    EXPECT_EQ(Random(0).bits(1), 0x6e789e6aa1b965f4);
    EXPECT_NE(Random(0).stream("a").bits(0), Random(0).stream("b").bits(0));
}

RC_GTEST_PROP(Shuffle, IsAPermutation, (std::uint64_t seed)) {
    std::vector<std::int64_t> positions(*rc::gen::inRange(1, 3000));
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<std::int64_t> shuffled(positions.size());
    std::ranges::transform(positions, shuffled.begin(),
                           Shuffle(std::ssize(positions), Random(seed)));
    RC_ASSERT(Shuffle(std::ssize(positions), Random(seed)).position_of(shuffled.back()) ==
              positions.back());
    RC_ASSERT(positions.size() < 20 || shuffled != positions);
    std::ranges::sort(shuffled);
    RC_ASSERT(shuffled == positions);
}

RC_GTEST_PROP(RasterChunks, KeepTheOrderAndTheLimit, ()) {
    const auto side = rc::gen::inRange(1, 9);
    const Box box{{*side, -*side, 0}, {*side, *side, *side}};
    const int limit = *rc::gen::inRange(1, 200);
    std::int64_t next = 0;
    for (const Box& chunk : raster_chunks(box, limit)) {
        RC_ASSERT(voxel_count(chunk.size) <= limit);
        for_each_voxel(chunk, [&](Index3 at) {
            RC_ASSERT(linear_index(at - box.start, box.size) == next);
            ++next;
        });
    }
    RC_ASSERT(next == voxel_count(box.size));
}

TEST(Region, HasATightBoundingBox) {
    Mask region({5, 6, 7});
    EXPECT_EQ(bounding_box(region), Box{});
    region[{3, 1, 2}] = region[{1, 4, 5}] = 1;
    EXPECT_EQ(bounding_box(region), (Box{{1, 1, 2}, {3, 4, 4}}));
}

TEST(Grid, APointLeadsBackToItsVoxel) {
    const Grid grid{{9, 9, 9}, {2, 1, 3}, {-10, 5, 0}, {0, -1, 0, 1, 0, 0, 0, 0, 1}};
    EXPECT_EQ(physical_point(grid, {1, 2, 3}), (std::array<double, 3>{-12, 7, 9}));
    EXPECT_EQ(voxel_position(grid, {-12, 7, 9}), (std::array<double, 3>{1, 2, 3}));
}

TEST(ParallelFor, DoesEachTaskOnceAndNeverTwoOnOneWorker) {
    for (int round = 0; round < 3000; ++round) {
        const int threads = 1 + round % 7;
        std::vector<int> done(2 + round % 23);
        std::vector<std::atomic<int>> inside(threads);
        parallel_for(std::ssize(done), threads, [&](std::int64_t task, int worker) {
            const int others = inside.at(worker)++;
            parallel_for(2, threads,
                         [&](std::int64_t /*inner*/, int own) { done[task] += 1 + own + others; });
            --inside[worker];
        });
        ASSERT_EQ(done, std::vector(done.size(), 2));
    }
}

TEST(ParallelFor, HasAllItsThreadsAtWorkAtOnce) {
    for (const int threads : {4, 2, 6}) {
        std::latch all(threads);
        std::vector<int> tasks(threads);
        parallel_for(threads, threads, [&](std::int64_t /*task*/, int worker) {
            all.arrive_and_wait();
            ++tasks.at(worker);
        });
        EXPECT_EQ(tasks, std::vector(threads, 1));
    }
}

TEST(ParallelFor, NoWakeUpIsLostAsASpinEnds) {
    std::atomic<int> done = 0;
    for (int round = 0; round < 3000; ++round) {
        parallel_for(2, 2, [&](std::int64_t /*task*/, int worker) {
            const auto end = std::chrono::steady_clock::now() +
                             std::chrono::microseconds(20 + worker * (80 + round % 40));
            while (std::chrono::steady_clock::now() < end) {
            }
            ++done;
        });
    }
    EXPECT_EQ(done, 6000);
}

TEST(ParallelFor, PassesOnAnException) {
    EXPECT_ERROR(
        parallel_for(50, 3, [](std::int64_t /*task*/, int /*worker*/) { throw Error("broke"); }),
        "broke");
}

TEST(Simd, AnUnknownTargetListsTheKnownOnes) {
    EXPECT_ERROR(use_simd_target("MMX"), simd_targets().front());
}

}  // namespace
}  // namespace chasm::test::core_tests
