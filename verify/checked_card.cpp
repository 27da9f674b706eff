#include "verify/checked_card.hpp"

#include "verify/method_cases.hpp"
#include "verify/self_check.hpp"

namespace chasm::verify {

std::unique_ptr<const GpuContext> open_checked_card(int device, int threads) {
    auto card = std::make_unique<const GpuContext>(device);
    check_same_bits_as_cpu(card->execution(threads));
    in_context("its self-check failed",
               [&] { check_same_bits_as_cpu(short_method_case(), card->execution(threads)); });
    return card;
}

const GpuContext* DeferredCard::take(double saved_seconds) {
    const std::lock_guard lock(mutex_);
    const bool tried = offered_seconds_ >= opening_seconds;
    offered_seconds_ += saved_seconds;
    if (!tried && offered_seconds_ >= opening_seconds) {
        std::string cause;
        try {
            card_ = open_checked_card(device_, threads_);
        } catch (const Error& error) {
            cause = error.what();
        }
        if (on_opening) {
            on_opening(card_.get(), cause);
        }
    }
    return card_.get();
}

}  // namespace chasm::verify
