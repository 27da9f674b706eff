#pragma once

// Opening a card, creating a stream and pinning memory each take longer than computing a slice's
// features. A GpuContext does them once, and keeps what calls give back for the next:
//
//     const GpuContext gpu(0);
//     const Execution execution = gpu.execution(threads);
//
// It must outlive the Executions that name it. Threads may share one.

#include <functional>
#include <memory>

#include "core/execution.hpp"
#include "gpu/device.hpp"

namespace chasm {

namespace gpu {
class Resources;
}

class GpuContext {
public:
    /// Throws Error, with the cause and its remedy, unless this build can use that card.
    explicit GpuContext(int device = 0);
    GpuContext(const GpuContext&) = delete;
    GpuContext& operator=(const GpuContext&) = delete;

    const gpu::Card& card() const { return card_; }
    /// Work on this card, with that many threads for the host's share.
    Execution execution(int threads = 1) const { return {Backend::cuda, threads, device_, this}; }

    /// Runs `work`, and returns the time that this context's kernels took on the card. Each is
    /// waited for, so nothing overlaps meanwhile.
    double seconds_in_kernels(const std::function<void()>& work) const;

    /// For back ends. Makes the card the calling thread's.
    std::shared_ptr<gpu::Resources> resources() const;

private:
    int device_;
    gpu::Card card_;
    std::shared_ptr<gpu::Resources> resources_;
};

}  // namespace chasm
