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

/// A card that is opened only when work comes that repays it.
class GpuOffer {
public:
    virtual ~GpuOffer() = default;

    /// For a step that a card, once open, would shorten by that many seconds. Null leaves the step
    /// to the CPU.
    virtual const GpuContext* take(double saved_seconds) = 0;
};

enum class Backend : std::uint8_t { reference, cpu, cuda };

/// Where work runs. Of these, only the choice of `reference` changes any bit of a result.
struct Execution {
    Backend backend = Backend::cpu;
    int threads = 1;
    int device = 0;
    /// For `cuda`, in place of `device`; see gpu/context.hpp. Without one, each call sets up the
    /// card anew, which takes longer than most kernels.
    const GpuContext* gpu = nullptr;
    /// For `cpu`: the method's large steps may move to this card.
    GpuOffer* offer = nullptr;

    /// Where a step should run that takes one core so long, and a card `least_on_card` at best.
    Execution for_step(double core_seconds, double least_on_card = 1e-3) const {
        const double saved = core_seconds / threads - least_on_card;
        const GpuContext* card =
            backend == Backend::cpu && offer != nullptr && saved > 0 ? offer->take(saved) : nullptr;
        return card != nullptr ? Execution{Backend::cuda, threads, device, card, offer} : *this;
    }
    /// Where work should run that a card does no quicker, unless that was asked for.
    Execution off_card() const {
        return offer != nullptr ? Execution{Backend::cpu, threads, device} : *this;
    }
};

/// Told the finished share of a job, from 0 to 1, on the calling thread. It may throw to stop it.
using Progress = std::function<void(double)>;

inline void ignore_progress(double /*share*/) {}

}  // namespace chasm
