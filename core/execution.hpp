#pragma once

// Every function that computes takes an Execution, which says where: `{Backend::cpu, 8}` is eight
// threads of SIMD code.

#include <cstdint>
#include <functional>

namespace chasm {

class GpuContext;

enum class Backend : std::uint8_t { reference, cpu, cuda };

/// Where work runs. Of these, only the choice of `reference` changes any bit of a result.
struct Execution {
    Backend backend = Backend::cpu;
    int threads = 1;
    int device = 0;
    /// For `cuda`, in place of `device`; see gpu/context.hpp. Without one, each call sets up the
    /// card anew, which takes longer than most kernels.
    const GpuContext* gpu = nullptr;
};

/// Told the finished share of a job, from 0 to 1, on the calling thread. It may throw to stop it.
using Progress = std::function<void(double)>;

inline void ignore_progress(double /*share*/) {}

}  // namespace chasm
