// The emulator is only as good as what it catches. races_test.cpp has the missing atomics.

#include <gtest/gtest.h>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/toy_kernels.hpp"
#include "tests/support/expect_error.hpp"

namespace chasm::test {
namespace {

using emulator::Order;

TEST(Emulator, AMissingBarrierGivesAWrongResultInEveryOrder) {
    std::vector<int> reversed(64);
    std::generate(reversed.begin(), reversed.end(), [next = 63]() mutable { return next--; });
    for (const Order order : {Order::forwards, Order::backwards, Order::random}) {
        const emulator::Configured configured({.order = order});
        EXPECT_EQ(run_toy(reverse_indices<true>), reversed);
        EXPECT_NE(run_toy(reverse_indices<false>), reversed);
    }
}

TEST(Emulator, AResultThatDependsOnThreadOrderChangesWithIt) {
    const auto last_writer = [](Order order) {
        const emulator::Configured configured({.order = order});
        return run_toy([](int* values) { *values = static_cast<int>(gpu::global_thread_index()); },
                       {3, 64})[0];
    };
    EXPECT_EQ(last_writer(Order::forwards), 191);
    EXPECT_EQ(last_writer(Order::backwards), 0);
}

TEST(Emulator, UninitializedMemoryIsNeverZeroAndChangesWithTheSeed) {
    const auto read_fresh = [](std::uint64_t seed) {
        const emulator::Configured configured({.seed = seed});
        // The second block must not see what the first one left.
        const auto kernel = [](int* values) {
            values[blockIdx.x] = std::exchange(*gpu::shared_memory<int>(), 0);
        };
        gpu::Resources resources(0, gpu::select_card(0));
        const gpu::Buffer<int> fresh(resources, 1);
        return std::pair(run_toy(kernel, {2, 1, sizeof(int)})[1],
                         fresh.read(1, gpu::Stream(resources))[0]);
    };
    EXPECT_EQ(read_fresh(0), std::pair(-1, -1));
    EXPECT_NE(read_fresh(1).first, 0);
    EXPECT_NE(read_fresh(1), read_fresh(0));
}

TEST(Emulator, ShufflesSumOverTheWarp) {
    const std::vector<int> values = run_toy([](int* out) {
        out[threadIdx.x] = 100 * gpu::warp_sum(gpu::thread_index()) + gpu::warp_prefix_sum(1);
    });
    EXPECT_EQ(values[0], 49601);
    EXPECT_EQ(values[31], 49632);
    EXPECT_EQ(values[34], 152003);
}

TEST(Emulator, IllegalLaunchesFail) {
    const auto nothing = [](int* /*values*/) {};
    EXPECT_NO_THROW(run_toy(nothing, {1, 1024, gpu::max_shared_bytes}));
    EXPECT_ERROR(run_toy(nothing, {1, 1025}), "invalid configuration");
    EXPECT_ERROR(run_toy(nothing, {0, 32}), "invalid configuration");
    EXPECT_ERROR(run_toy(nothing, {1, 32, gpu::max_shared_bytes + 1}), "invalid argument");
}

TEST(Emulator, CopiesMustStayInsideDeviceMemory) {
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Buffer<int> device(resources, 4);
    const gpu::Stream stream(resources);
    std::vector<int> host(5);
    EXPECT_ERROR(stream.upload(device.data(), host.data(), 5), "copying to the GPU");
    EXPECT_ERROR(stream.download(device.data(), host.data(), 1), "copying from the GPU");
}

TEST(Emulator, WorkIsNotDoneUntilItIsWaitedFor) {
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Buffer<int> device(resources, 1);
    const gpu::Event cleared(cudaEventDisableTiming);
    const gpu::Stream first(resources);
    const gpu::Stream second(resources);
    int value = 5;
    first.zero(device.data(), 1);
    cleared.record(first);
    second.download(&value, device.data(), 1);
    EXPECT_EQ(value, 5);
    second.wait();
    EXPECT_EQ(value, -1);
    cleared.hold_up(second);
    EXPECT_EQ(device.read(1, second)[0], 0);
}

TEST(EmulatorDeathTest, OverrunsAreFatal) {
    EXPECT_DEATH(run_toy([](int* values) { values[threadIdx.x + 1] = 1; }), "");
    EXPECT_DEATH(run_toy([](int* values) { values[threadIdx.x] = values[threadIdx.x + 1]; }), "");
    EXPECT_DEATH(run_toy([](int* values) { values[-1] = 1; }), "wrote outside");
    EXPECT_DEATH(run_toy(reverse_indices<true>, {1, 64, 63 * sizeof(int)}), "wrote outside");
}

TEST(EmulatorDeathTest, HostAndDeviceMemoryAreApart) {
    std::vector<int> host(64);
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Buffer<int> device(resources, 1);
    EXPECT_DEATH(
        gpu::launch(reverse_indices<true>, {1, 64, 256}, gpu::Stream(resources), host.data()),
        "host pointer");
    EXPECT_DEATH(*static_cast<volatile int*>(device.data()) = 1, "");
}

__global__ void split_barrier(int* values) {
    if (threadIdx.x < 32) {
        __syncthreads();
        return;
    }
    __syncthreads();
    *values = 0;
}

__global__ void shuffle_without_a_lane(int* values) {
    if (threadIdx.x != 3) {
        values[threadIdx.x] = gpu::warp_sum(1);
    }
}

TEST(EmulatorDeathTest, MismatchedBarriersAreFatal) {
    EXPECT_DEATH(run_toy(split_barrier), "mismatched barriers");
    EXPECT_DEATH(run_toy(shuffle_without_a_lane), "mismatched barriers");
    EXPECT_DEATH(run_toy([](int* values) { *values = gpu::warp_sum(1); }, {1, 40}), "do not exist");
}

}  // namespace
}  // namespace chasm::test
