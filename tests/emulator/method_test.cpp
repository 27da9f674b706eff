// Where the whole method runs, and what it copies, with cards of every size.

#include <gtest/gtest.h>

#include <cuda_runtime.h>

#include <latch>
#include <set>
#include <thread>

#include "core/random.hpp"
#include "habitat/cards.hpp"
#include "habitat/pool.hpp"
#include "som/winners.hpp"
#include "tests/emulator/emulator.hpp"
#include "verify/checked_card.hpp"
#include "verify/method_cases.hpp"
#include "verify/som_cases.hpp"

namespace chasm::test {
namespace {

using emulator::Configured;
using emulator::counters;
using verify::MethodCase;

MethodCase method_case(const std::string& name) {
    return *std::ranges::find(verify::method_cases(), name, &MethodCase::name);
}

TEST(EmulatedBackendMethod, TrainingUploadsTheImageAndDownloadsNoFeatures) {
    MethodCase test = method_case("defaults");
    test.region = verify::RegionKind::whole;
    test.settings.scaling.smooth_mm = 1;
    const std::int64_t voxels = voxel_count(test.size);
    const GpuContext gpu;
    counters() = {};
    habitat::fit(test.cohort(), test.settings, {gpu.execution()});
    // Its 16 features take 64 bytes a voxel. Values, mask and places go up; levels and mask down.
    EXPECT_LT(counters().uploaded_bytes, (8 + 1 + 8 + 15) * voxels);
    EXPECT_LT(counters().downloaded_bytes, (4 + 1 + 5) * voxels);
}

TEST(EmulatedBackendMethod, LabellingKeptFeaturesUploadsOnlyTheModel) {
    const MethodCase test = method_case("defaults");
    const habitat::Case subject = test.cohort().front();
    const habitat::Model model = habitat::fit(subject, test.settings);
    const GpuContext gpu;
    const habitat::FeatureMaps features = extract(prepare(subject, test.settings), test.settings,
                                                  {gpu.execution()}, habitat::Keep::on_card);
    counters() = {};
    predict(model, features, {gpu.execution()});
    // And the places of the rows that the quantization error is measured on.
    EXPECT_LT(counters().uploaded_bytes, 8 * features.layout().voxels + 4096);
}

TEST(EmulatedBackendMethod, WhatDoesNotFitStreamsWithTheSameBits) {
    for (const char* name : {"voxels_without_pairs", "coherent_channels"}) {
        for (std::int64_t bytes = 200000; bytes < 700000; bytes += bytes / 2) {
            const Configured small({.memory_bytes = bytes});
            counters() = {};
            {
                const GpuContext gpu;
                EXPECT_NO_THROW(check_same_bits_as_cpu(method_case(name), gpu.execution()))
                    << name << " in " << bytes;
            }
            EXPECT_EQ(counters().bytes_in_use, 0);
        }
    }
}

TEST(EmulatedBackendMethod, AnyRefusedAllocationLeavesTheBitsOrNamesTheRemedy) {
    const MethodCase test = verify::short_method_case();
    int survived = 0;
    std::int64_t refused = 1;
    for (bool reached = true; reached; ++refused) {
        counters() = {};
        const Configured faulty({.refused_allocation = refused});
        try {
            const GpuContext gpu;
            check_same_bits_as_cpu(test, gpu.execution());
            ++survived;
        } catch (const Error& error) {
            EXPECT_NE(std::string(error.what()).find("ran out of memory"), std::string::npos)
                << error.what();
        }
        EXPECT_EQ(counters().bytes_in_use, 0);
        reached = counters().refused_allocations > 0;
    }
    EXPECT_GT(survived, refused / 2);
}

TEST(EmulatedBackendMethod, TheScreenKeepsEveryWinnerAtAnyScale) {
    som::Settings settings;
    settings.lattice = {9, 8};
    for (std::uint64_t seed = 0; seed < 24; ++seed) {
        const int features = 1 + static_cast<int>(Random(seed).bits(0) % 32);
        const auto cloud = static_cast<verify::Cloud>(seed % 3);
        std::vector<float> weights = verify::make_samples(cloud, 72, features, seed);
        std::vector<float> rows = verify::make_samples(cloud, 100, features, seed + seed % 2);
        // Maps far smaller and larger than their samples, and both far from 0.
        const float size = std::ldexp(1.0F, static_cast<int>(Random(seed).bits(1) % 41) - 20);
        const float offset = seed % 4 == 0 ? 1e6F : 0;
        std::ranges::for_each(weights, [=](float& value) { value = value * size + offset; });
        std::ranges::for_each(rows, [=](float& value) { value += offset; });
        rows.back() = seed % 5 == 0 ? 3e38F : 0;
        EXPECT_EQ(som::WinnerSearch(weights, settings, {Backend::cuda})(rows),
                  som::WinnerSearch(weights, settings, {Backend::cpu})(rows))
            << seed;
    }
}

/// Two cards that are open, and the causes for which they were given up.
struct OpenCards {
    OpenCards() {
        cards.open_all();
        cards.on_change = [&](int /*device*/, const GpuContext* /*card*/,
                              const std::string& cause) { causes.push_back(cause); };
        counters() = {};
    }

    habitat::Cards cards{{0, 1}, [](int device) { return std::make_unique<GpuContext>(device); }};
    std::vector<std::string> causes;
};

/// Large enough for its features to be worth a card.
MethodCase large_case(int cases = 1) {
    MethodCase test = method_case("defaults");
    test.size = {110, 100, 1};
    test.region = verify::RegionKind::whole;
    test.cases = cases;
    return test;
}

std::vector<float> weights_with(const MethodCase& test, habitat::Cards* cards, int threads = 1) {
    return habitat::fit(test.cohort(), test.settings,
                        {.execution = {Backend::cpu, threads}, .cards = cards})
        .map.trained.weights;
}

TEST(EmulatedBackendMethod, ACardIsTakenOnlyForStepsThatItShortens) {
    const auto uses_card = [](Index3 size, int side, som::Mode mode) {
        MethodCase test = large_case();
        test.size = size;
        test.settings.som.lattice = {side, side};
        test.settings.som.mode = mode;
        OpenCards open;
        weights_with(test, &open.cards);
        return counters().launches > 0;
    };
    EXPECT_FALSE(uses_card({20, 20, 1}, 4, som::Mode::batch));
    EXPECT_TRUE(uses_card({50, 50, 1}, 36, som::Mode::batch));
    EXPECT_FALSE(uses_card({50, 50, 1}, 36, som::Mode::online));
    EXPECT_TRUE(uses_card({110, 100, 1}, 2, som::Mode::batch));
}

TEST(EmulatedBackendMethod, AStepIsDoneAgainOnTheCpuAfterAnyFailedLaunch) {
    const MethodCase test = large_case();
    const std::vector<float> expected = weights_with(test, nullptr);
    OpenCards sound;
    EXPECT_EQ(weights_with(test, &sound.cards), expected);
    EXPECT_TRUE(sound.causes.empty());
    const std::int64_t launches = counters().launches;
    ASSERT_GT(launches, 1);
    for (const std::int64_t failed : {std::int64_t{1}, launches / 2 + 1, launches}) {
        OpenCards open;
        const Configured faulty({.failed_launch = failed});
        EXPECT_EQ(weights_with(test, &open.cards), expected) << failed;
        EXPECT_FALSE(open.causes.empty());
    }
}

TEST(EmulatedBackendMethod, CasesUseAllCardsAtOnce) {
    OpenCards open;
    std::array<int, 2> devices{};
    std::latch together(2);
    habitat::for_each_case({.execution = open.cards.execution(0), .cards = &open.cards}, 2, "",
                           [&](std::size_t index, const habitat::Context& own) {
                               devices.at(index) = own.execution.device;
                               together.arrive_and_wait();
                               return habitat::Sequel();
                           });
    EXPECT_EQ(std::set(devices.begin(), devices.end()), (std::set{0, 1}));
}

TEST(EmulatedBackendMethod, ACardThatMiscomputesASampleOfTheWorkIsGivenUp) {
    const MethodCase test = large_case(3);
    OpenCards open;
    const Configured faulty({.fault = emulator::Fault::wrong_results});
    EXPECT_EQ(weights_with(test, &open.cards, 2), weights_with(test, nullptr));
    ASSERT_FALSE(open.causes.empty());
    EXPECT_TRUE(open.causes.front().starts_with("a sample of the work differs"));
}

/// Whether a step that claims that many core seconds ran on a card.
bool runs_on_card(habitat::Cards& cards, double core_seconds, int milliseconds_on_card = 0) {
    bool on_card = false;
    habitat::run_step({habitat::LargeStep::Kind::features, core_seconds,
                       [](const Execution& /*where*/) { return std::vector<float>{1}; }},
                      {.cards = &cards}, [&](const habitat::Context& there) {
                          on_card = there.execution.backend == Backend::cuda;
                          std::this_thread::sleep_for(
                              std::chrono::milliseconds(on_card ? milliseconds_on_card : 0));
                      });
    return on_card;
}

TEST(EmulatedBackendMethod, TheCallersCardIsRestored) {
    const auto current = [] {
        int device = -1;
        EXPECT_EQ(cudaGetDevice(&device), cudaSuccess);
        return device;
    };
    gpu::restore_card();
    const int callers = current();
    const GpuContext other(1 - callers);
    EXPECT_EQ(current(), 1 - callers);
    gpu::restore_card();
    EXPECT_EQ(current(), callers);
}

TEST(EmulatedBackendMethod, ACardThatProvesSlowerIsLeftAlone) {
    habitat::Cards cards({0}, [](int device) { return std::make_unique<GpuContext>(device); });
    cards.open_all();
    // The first step also loads the kernels, so it alone decides nothing.
    EXPECT_TRUE(runs_on_card(cards, 0.01, 30));
    EXPECT_TRUE(runs_on_card(cards, 0.01, 30));
    EXPECT_FALSE(runs_on_card(cards, 0.01, 30));
}

TEST(EmulatedBackendMethod, ACardIsOpenedOnceItWouldHavePaid) {
    for (const bool sound : {true, false}) {
        const Configured card(
            {.fault = sound ? emulator::Fault::none : emulator::Fault::wrong_results});
        habitat::Cards cards({0}, [](int device) { return verify::open_checked_card(device, 1); });
        std::vector<std::string> causes;
        cards.on_change = [&](int /*device*/, const GpuContext* /*card*/,
                              const std::string& cause) {
            causes.push_back(cause.substr(0, cause.find(':')));
        };
        counters() = {};
        EXPECT_FALSE(runs_on_card(cards, 0.3));
        EXPECT_EQ(counters().allocations, 0);
        // That step took the CPU no time, so only a far larger one is worth a card now.
        EXPECT_FALSE(runs_on_card(cards, 0.3));
        EXPECT_EQ(runs_on_card(cards, 1e9), sound);
        EXPECT_EQ(causes, std::vector<std::string>{sound ? "" : "its self-check failed"});
    }
}

}  // namespace
}  // namespace chasm::test
