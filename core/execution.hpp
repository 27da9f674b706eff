#pragma once

// Every function that computes takes an Execution, which says where: `{Backend::cpu, 8}` is eight
// threads of SIMD code.

#include <cstdint>
#include <functional>
#include <memory>

namespace chasm {

class GpuContext;

namespace gpu {
class Rows;
/// A table that steps hand on without its leaving the card. Null where there is none.
using SharedRows = std::shared_ptr<const Rows>;
}  // namespace gpu

enum class Backend : std::uint8_t { reference, cpu, cuda };

/// Where work runs. Of these, only the choice of `reference` changes any bit of a result.
struct Execution {
    Backend backend = Backend::cpu;
    int threads = 1;
    int device = 0;
    /// For `cuda`, in place of `device`; see gpu/context.hpp. Without one, each call sets up the
    /// card anew, which takes longer than most kernels.
    const GpuContext* gpu = nullptr;
    /// For `cuda`: whether `auto` chose the card, and not the user.
    bool is_optional = false;

    /// Where work should run that a card does no quicker, unless that was asked for.
    Execution off_card() const {
        return is_optional ? Execution{Backend::cpu, threads, device} : *this;
    }
};

/// Told the finished share of a job, from 0 to 1, on the calling thread. It may throw to stop it.
using Progress = std::function<void(double)>;

inline void ignore_progress(double /*share*/) {}

}  // namespace chasm
