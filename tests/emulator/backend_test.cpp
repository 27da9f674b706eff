// What the CUDA back end does with a small, absent or faulty card, which only an emulator can
// offer.

#include <gtest/gtest.h>

#include "gpu/algorithms.cuh"
#include "haralick/maps.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/support/expect_error.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/self_check.hpp"
#include "verify/som_cases.hpp"
#include "verify/texture_cases.hpp"

namespace chasm::test {
namespace {

using emulator::Configured;
using emulator::counters;
using emulator::Fault;
using namespace verify;

constexpr Execution cuda{Backend::cuda};

FeatureCase small_windows(Index3 size, RegionKind region) {
    FeatureCase test{"chunks", Pattern::few_levels, size, region};
    test.settings.side = 3;
    return test;
}

SomCase small_map(int samples, int epochs, som::Mode mode) {
    SomCase test{"chunks", Cloud::blobs, samples, 8};
    test.settings.lattice = {3, 4};
    test.settings.epochs = epochs;
    test.settings.mode = mode;
    return test;
}

TEST(EmulatedBackend, FeaturesGoThroughASmallCardInChunks) {
    const Configured small({.memory_bytes = 20000});
    for (const Index3 size : {Index3{20, 10, 8}, Index3{40, 40, 1}, Index3{900, 1, 1}}) {
        counters() = {};
        check_same_bits_as_cpu(small_windows(size, RegionKind::ragged), cuda);
        EXPECT_GT(counters().refused_allocations, 0);
        EXPECT_GT(counters().launches, 3);
        EXPECT_EQ(counters().bytes_in_use, 0);
    }
}

TEST(EmulatedBackend, TheOtherFamiliesGoThroughASmallCardInChunks) {
    const Configured small({.memory_bytes = 120000});
    counters() = {};
    check_same_bits_as_cpu(
        TextureCase{"chunks", Pattern::holes, {20, 10, 8}, RegionKind::ragged, {.side = 3}}, cuda);
    EXPECT_GT(counters().refused_allocations, 0);
    EXPECT_EQ(counters().bytes_in_use, 0);
}

TEST(EmulatedBackend, EmptyPartsOfAChunkedRegionLaunchNothing) {
    const Configured small({.memory_bytes = 5000});
    check_same_bits_as_cpu(small_windows({8, 4, 60}, RegionKind::islands), cuda);
    const FeatureCase test = small_windows({20, 20, 1}, RegionKind::centre_line);
    const windowing::LevelImage image = test.level_image();
    counters() = {};
    haralick::make_feature_mapper(image, test.settings, cuda)->compute({{}, {2, 1, 1}}, {});
    EXPECT_EQ(counters().launches, 0);
}

TEST(EmulatedBackend, TrainingStreamsThroughASmallCard) {
    const Configured small({.memory_bytes = 200000});
    for (const som::Mode mode : {som::Mode::batch, som::Mode::online}) {
        counters() = {};
        check_same_bits_as_cpu(small_map(4000, 2, mode), cuda);
        EXPECT_GT(counters().refused_allocations, 0);
        EXPECT_EQ(counters().bytes_in_use, 0);
    }
}

TEST(EmulatedBackend, ACardTooSmallForAnyChunkNamesTheRemedy) {
    const Configured tiny({.memory_bytes = 2000});
    EXPECT_ERROR(small_windows({40, 40, 1}, RegionKind::whole).compute(cuda),
                 "ran out of memory.*\"backend\": \"cpu\"");
    EXPECT_ERROR(small_map(4000, 1, som::Mode::batch).train(cuda),
                 "ran out of memory.*\"backend\": \"cpu\"");
    const Configured small({.memory_bytes = 20000});
    EXPECT_ERROR(small_map(4000, 1, som::Mode::batch).train(cuda), "ran out of memory");
}

TEST(EmulatedBackend, FiltersAndRegionsGoThroughASmallCardInChunks) {
    const Configured small({.memory_bytes = 12000});
    for (const Index3 size : {Index3{20, 2, 30}, Index3{30, 60, 1}}) {
        counters() = {};
        FilterCase test{
            "chunks", Pattern::full_range_noise, size, RegionKind::ragged, {3, 1, 9000, 5}};
        test.matrices.steps = {{1, -1, 0}, {0, 1, 1}};
        check_same_bits_as_cpu(test, cuda);
        EXPECT_GT(counters().refused_allocations, 0);
        EXPECT_EQ(counters().bytes_in_use, 0);
    }
    EXPECT_ERROR((FilterCase{"one row", Pattern::flat, {9000, 1, 1}}.compute(cuda)),
                 "ran out of memory");
}

TEST(EmulatedBackend, TimingWaitsForEachKernel) {
    counters() = {};
    const GpuContext gpu;
    const double seconds =
        gpu.seconds_in_kernels([&] { small_map(200, 2, som::Mode::batch).train(gpu.execution()); });
    EXPECT_NEAR(seconds, 1e-3 * static_cast<double>(counters().launches), 1e-9);
}

TEST(EmulatedBackend, AnEpochNeitherCopiesNorAllocates) {
    for (const som::Mode mode : {som::Mode::batch, som::Mode::online}) {
        const auto traffic = [&](int epochs) {
            counters() = {};
            small_map(200, epochs, mode).train(cuda);
            return counters();
        };
        const emulator::Counters one = traffic(1);
        const emulator::Counters five = traffic(5);
        EXPECT_EQ(five.copies, one.copies);
        EXPECT_EQ(five.waits, one.waits + 4);
        EXPECT_EQ(five.allocations, one.allocations);
        EXPECT_EQ(five.launches - one.launches, 4 * (mode == som::Mode::batch ? 5 : 4));
    }
}

TEST(EmulatedBackend, ProgressCountsEpochsThatAreDoneWhileTheCardHasMoreToDo) {
    const SomCase test = small_map(200, 4, som::Mode::batch);
    counters() = {};
    int reports = 0;
    som::train(som::SampleView(test.rows(), test.features), test.settings, cuda, som::all_samples,
               [&](double share) {
                   // Each epoch has five kernels, after the one that lays the samples out.
                   EXPECT_GE(counters().finished_launches, share > 0 ? 1 + 5 * 4 * share : 0);
                   reports +=
                       share > 0 && counters().launches > counters().finished_launches ? 1 : 0;
               });
    EXPECT_GE(reports, 4);
}

TEST(EmulatedBackend, LongWorkIsLaunchedInParts) {
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Buffer<std::int64_t> firsts(resources, 7);
    const gpu::Stream stream(resources);
    const auto note =
        +[](std::int64_t* parts, std::int64_t first) { parts[first + blockIdx.x] = first; };
    gpu::launch_in_parts(note, {7, 1}, gpu::most_work_for_multiprocessor / 3, stream,
                         firsts.data());
    EXPECT_EQ(firsts.read(7, stream), (std::vector<std::int64_t>{0, 0, 0, 3, 3, 3, 6}));
}

TEST(EmulatedBackend, NoLaunchParameterChangesABit) {
    const GpuContext gpu;
    gpu.resources()->tuning = {.sliding_lines = 2,
                               .fewest_screened_units = 1,
                               .summed_samples = 256,
                               .chunk_voxels = 100,
                               .fewest_copying_threads = 1};
    FeatureCase features = small_windows({20, 10, 2}, RegionKind::ragged);
    features.settings.side = 13;
    EXPECT_NO_THROW(check_same_bits_as_cpu(features, gpu.execution()));
    EXPECT_NO_THROW(check_same_bits_as_cpu(small_map(600, 2, som::Mode::batch), gpu.execution()));
}

TEST(EmulatedBackend, AContextAllocatesNothingForWorkThatItHasSeen) {
    counters() = {};
    {
        const GpuContext gpu(1);
        const auto work = [&] {
            check_same_bits_as_cpu(small_windows({20, 10, 2}, RegionKind::ragged), gpu.execution());
            check_same_bits_as_cpu(small_map(200, 2, som::Mode::batch), gpu.execution());
            return counters().allocations;
        };
        work();
        const std::int64_t allocations = work();
        EXPECT_EQ(work(), allocations);
        EXPECT_GT(counters().bytes_in_use, 0);
    }
    EXPECT_EQ(counters().bytes_in_use, 0);
}

TEST(EmulatedBackend, IdleMemoryGivesWayAndDoesNotPileUp) {
    const Configured small({.memory_bytes = 100000});
    gpu::Resources resources(0, gpu::select_card(0));
    counters() = {};
    for (const std::size_t bytes : {60000, 70000, 20000}) {
        EXPECT_EQ(gpu::Buffer<std::byte>(resources, bytes).size(), bytes);
    }
    EXPECT_EQ(counters().bytes_in_use, 70000 + 20000);

    const Configured large({});
    for (std::size_t bytes = 1; bytes <= 300; ++bytes) {
        const gpu::Buffer<std::byte> unlike_any_before(resources, bytes);
    }
    EXPECT_LT(counters().bytes_in_use, 300 * 50);
}

TEST(EmulatedBackend, AnUnusableCardIsRefusedWithItsCause) {
    for (const auto& [fault, cause] :
         {std::pair{Fault::no_driver, "no NVIDIA driver"},
          {Fault::old_driver, "supports CUDA 11.4, but this build needs 13.0"},
          {Fault::no_card, "finds no card"},
          {Fault::unsupported_card, "no code for the CUDA emulator .sm_61."}}) {
        const Configured faulty({.fault = fault});
        EXPECT_ERROR(gpu::select_card(0), cause);
    }
    EXPECT_ERROR(gpu::select_card(2), "no GPU 2; set \"device\" from 0 to 1");
}

TEST(EmulatedBackend, AnyOtherFailureNamesWhatWasBeingDone) {
    EXPECT_ERROR(gpu::check(cudaErrorInvalidValue, "copying"),
                 "while copying: invalid argument; run chasm doctor");
}

TEST(EmulatedBackend, TheSelfCheckSeesOneWrongBit) {
    check_same_bits_as_cpu(cuda);
    const Configured faulty({.fault = Fault::wrong_results});
    EXPECT_ERROR(check_same_bits_as_cpu(cuda), "self-check failed");
}

TEST(EmulatedBackend, ThrustsFailuresNameARemedyAndLackOfMemoryStaysThat) {
    EXPECT_ERROR(gpu::explaining_failure([] { throw std::runtime_error("no sort"); }),
                 "Thrust failed: no sort; free GPU memory");
    EXPECT_THROW(gpu::explaining_failure([] { throw gpu::OutOfMemory("full"); }), gpu::OutOfMemory);
}

TEST(EmulatedBackend, ThrustSumsPast32Bits) {
    gpu::Resources resources(0, gpu::select_card(0));
    const gpu::Stream stream(resources);
    const gpu::Buffer<std::int32_t> values(std::array{INT32_MAX, INT32_MAX, 2}, stream);
    EXPECT_EQ(gpu::sum(values.data(), 3, stream), std::int64_t{1} << 32);
}

}  // namespace
}  // namespace chasm::test
