#include "core/simd.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cctype>
#include <cstdint>

#include "core/error.hpp"

namespace chasm {
namespace {

std::vector<std::int64_t> enabled_targets() {
#ifdef HWY_COMPILE_ONLY_STATIC
    // Asking Highway would tie the GPU check to its shared library.
    return {HWY_STATIC_TARGET};
#else
    return hwy::SupportedAndGeneratedTargets();
#endif
}

// Read once, because Highway stops reporting the targets that use_simd_target() turns off.
const std::vector<std::int64_t>& usable_targets() {
    static const std::vector<std::int64_t> targets = enabled_targets();
    return targets;
}

}  // namespace

std::vector<std::string> simd_targets() {
    std::vector<std::string> names;
    for (const std::int64_t target : usable_targets()) {
        names.emplace_back(hwy::TargetName(target));
    }
    return names;
}

std::string active_simd_target() {
    return hwy::TargetName(enabled_targets().front());
}

void use_simd_target(const std::string& name) {
    for (const std::int64_t target : usable_targets()) {
        if (const auto capital = [](unsigned char letter) { return std::toupper(letter); };
            std::ranges::equal(name, std::string_view(hwy::TargetName(target)), {}, capital,
                               capital)) {
#ifndef HWY_COMPILE_ONLY_STATIC
            hwy::SetSupportedTargetsForTest(target);
#endif
            return;
        }
    }
    throw UsageError(fmt::format("this processor has no SIMD target \"{}\"; choose from {}", name,
                                 fmt::join(simd_targets(), ", ")));
}

}  // namespace chasm
