// Where the whole method runs, and what it copies, with cards of every size.

#include <gtest/gtest.h>

#include "core/random.hpp"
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

/// Gives its card to every step that asks.
struct EagerOffer final : GpuOffer {
    GpuContext card;
    int taken = 0;

    const GpuContext* take(double /*saved_seconds*/) override {
        ++taken;
        return &card;
    }
};

TEST(EmulatedBackendMethod, AnOfferIsTakenOnlyForStepsThatACardShortens) {
    const auto steps_on_card = [](Index3 size, int side, som::Mode mode) {
        MethodCase test = method_case("defaults");
        test.size = size;
        test.region = verify::RegionKind::whole;
        test.settings.som.lattice = {side, side};
        test.settings.som.mode = mode;
        EagerOffer offer;
        counters() = {};
        habitat::fit(test.cohort(), test.settings, {{.offer = &offer}});
        EXPECT_EQ(counters().launches > 0, offer.taken > 0);
        return offer.taken;
    };
    EXPECT_EQ(steps_on_card({20, 20, 1}, 4, som::Mode::batch), 0);
    EXPECT_EQ(steps_on_card({50, 50, 1}, 36, som::Mode::batch), 1);
    EXPECT_EQ(steps_on_card({50, 50, 1}, 36, som::Mode::online), 0);
    EXPECT_EQ(steps_on_card({110, 100, 1}, 2, som::Mode::batch), 1);
}

TEST(EmulatedBackendMethod, ACardIsOpenedOnceItWouldHavePaid) {
    for (const bool sound : {true, false}) {
        const Configured card(
            {.fault = sound ? emulator::Fault::none : emulator::Fault::wrong_results});
        verify::DeferredCard offer(0, 1);
        std::vector<std::string> causes;
        offer.on_opening = [&](const GpuContext* /*card*/, const std::string& cause) {
            causes.push_back(cause.substr(0, cause.find(':')));
        };
        counters() = {};
        EXPECT_EQ(offer.take(0.3), nullptr);
        EXPECT_EQ(counters().allocations, 0);
        EXPECT_EQ(offer.take(0.3) != nullptr, sound);
        EXPECT_EQ(offer.take(0.001) != nullptr, sound);
        EXPECT_EQ(causes, std::vector<std::string>{sound ? "" : "its self-check failed"});
    }
}

}  // namespace
}  // namespace chasm::test
