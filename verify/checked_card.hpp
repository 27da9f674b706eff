#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "gpu/context.hpp"

namespace chasm::verify {

/// Throws Error unless the card can be used, and has the CPU's bits on a short self-check.
std::unique_ptr<const GpuContext> open_checked_card(int device, int threads);

/// Opens a card once the steps that it has been offered would have repaid that. So no job loses
/// more time to the choice than the opening takes. Threads may share one.
class DeferredCard final : public GpuOffer {
public:
    /// What the driver and the self-check are taken to need.
    static constexpr double opening_seconds = 0.5;

    DeferredCard(int device, int threads) : device_(device), threads_(threads) {}

    const GpuContext* take(double saved_seconds) override;

    /// Called once: with the open card, or with null and the cause.
    std::function<void(const GpuContext*, const std::string&)> on_opening;

private:
    int device_;
    int threads_;
    std::mutex mutex_;
    double offered_seconds_ = 0;
    std::unique_ptr<const GpuContext> card_;
};

}  // namespace chasm::verify
