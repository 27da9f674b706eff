// Runs kernels on system threads under ThreadSanitizer, which ends the process at a race.

#include <gtest/gtest.h>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/toy_kernels.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/method_cases.hpp"
#include "verify/self_check.hpp"
#include "verify/som_cases.hpp"

// NOLINTNEXTLINE(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" const char* __tsan_default_options() {
    return "halt_on_error=1";
}

namespace chasm::test {
namespace {

class Races : public testing::Test {
    emulator::Configured configured_{{.carrier = emulator::Carrier::system_threads}};

    void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(Races, AMissingAtomicIsCaughtWithinAndBetweenBlocks) {
    EXPECT_EQ(run_toy([](int* total) { atomicAdd(total, 1); }, {2, 32})[0], 64);
    EXPECT_DEATH(run_toy([](int* total) { *total += 1; }, {1, 32}), "data race");
    EXPECT_DEATH(run_toy([](int* total) { *total += 1; }, {2, 1}), "data race");
}

TEST_F(Races, AMissingBarrierIsCaught) {
    EXPECT_EQ(run_toy(reverse_indices<true>)[0], 63);
    EXPECT_DEATH(run_toy(reverse_indices<false>), "data race");
}

__global__ void trusts_a_shuffle(int* values) {
    values[threadIdx.x] = 1;
    const unsigned next = (threadIdx.x + gpu::warp_sum(0) + 1) % 32;
    values[32 + threadIdx.x] = values[next];
}

TEST_F(Races, AShuffleIsNoMemoryBarrier) {
    EXPECT_DEATH(run_toy(trusts_a_shuffle, {1, 32}), "data race");
}

TEST_F(Races, TheKernelsHaveNone) {
    EXPECT_NO_THROW(verify::check_same_bits_as_cpu({Backend::cuda}));
}

TEST_F(Races, NorHasTheWholeMethod) {
    EXPECT_NO_THROW(check_same_bits_as_cpu(verify::short_method_case(), {Backend::cuda}));
}

TEST_F(Races, NorHaveTheirOtherVariants) {
    using namespace verify;
    FeatureCase cube{"cube", Pattern::few_levels, {34, 2, 2}, RegionKind::ragged};
    cube.settings = {
        {3, 1, haralick::WindowShape::cube, {{1, 0, 1}, {0, 1, 0}}, false, haralick::Padding::zero},
        haralick::ibsi_features()};
    EXPECT_NO_THROW(check_same_bits_as_cpu(cube, {Backend::cuda}));
    cube.settings.side = 7;
    EXPECT_NO_THROW(check_same_bits_as_cpu(cube, {Backend::cuda}));

    FilterCase hashed{"hashed", Pattern::ct_like, {30, 4, 1}, RegionKind::whole, {3, 1}};
    hashed.matrices.steps = {{1, 0, 0}};
    EXPECT_NO_THROW(check_same_bits_as_cpu(hashed, {Backend::cuda}));

    SomCase map{"map", Cloud::repeats, 600, 1};
    map.settings.lattice = {80, 78};
    map.settings.epochs = 1;
    map.settings.neighborhood = som::Neighborhood::bubble;
    map.settings.radius_start = 2;
    EXPECT_NO_THROW(check_same_bits_as_cpu(map, {Backend::cuda}));
}

}  // namespace
}  // namespace chasm::test
