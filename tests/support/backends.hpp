#pragma once

#include <gtest/gtest.h>

#include <array>
#include <tuple>

#include "core/execution.hpp"
#include "core/simd.hpp"
#include "gpu/device.hpp"

namespace chasm::test {

inline std::string backend_name(Backend backend) {
    return std::array{"reference", "cpu", "cuda"}.at(static_cast<int>(backend));
}

inline bool has_card() {
    try {
        gpu::select_card(0);
        return true;
    } catch (const Error&) {
        return false;
    }
}

/// Runs a test on each back end; on `cuda` where there is a card or the emulator.
class OnEachBackend : public testing::TestWithParam<Backend> {
protected:
    void SetUp() override {
        if (GetParam() == Backend::cuda && !has_card()) {
            GTEST_SKIP();
        }
    }
    static Execution execution() { return {GetParam(), 2}; }
};

#define INSTANTIATE_ON_EACH_BACKEND(Suite)                                         \
    INSTANTIATE_TEST_SUITE_P(                                                      \
        , Suite, testing::Values(Backend::reference, Backend::cpu, Backend::cuda), \
        [](const auto& test) { return chasm::test::backend_name(test.param); })

/// Runs a test on `cpu` and `cuda` for each case of a table.
template <auto Table>
class OnEachCase : public testing::TestWithParam<std::tuple<Backend, std::size_t>> {
public:
    static auto parameters() {
        return testing::Combine(testing::Values(Backend::cpu, Backend::cuda),
                                testing::Range(std::size_t{0}, Table().size()));
    }
    static std::string name(const testing::TestParamInfo<ParamType>& test) {
        return backend_name(std::get<0>(test.param)) + "_" + Table()[std::get<1>(test.param)].name;
    }

protected:
    void SetUp() override {
        if (std::get<0>(GetParam()) == Backend::cuda && !has_card()) {
            GTEST_SKIP();
        }
    }
    void TearDown() override { use_simd_target(simd_targets().front()); }

    /// The CPU is checked against the reference; everything else must have the CPU's bits.
    template <class Case, class Result, class Same>
    static void check(const Case& test, Result (Case::*compute)(const Execution&) const,
                      const Same& require_same) {
        if (std::get<0>(GetParam()) == Backend::cuda) {
            check_same_bits_as_cpu(test, {Backend::cuda});
            return;
        }
        check_against_reference(test, {Backend::cpu});
        check_same_bits_as_cpu(test, {Backend::cpu, 3});
        const Result expected = (test.*compute)({Backend::cpu});
        std::vector<std::string> targets = simd_targets();
#ifdef __SANITIZE_ADDRESS__
        // All share one source, and the widest vectors reach farthest.
        targets.resize(1);
#endif
        for (const std::string& target : targets) {
            use_simd_target(target);
            ASSERT_EQ(active_simd_target(), target);
            in_context(target, [&] { require_same((test.*compute)({Backend::cpu, 2}), expected); });
        }
    }

    static const auto& test_case() { return Table()[std::get<1>(GetParam())]; }
};

}  // namespace chasm::test
