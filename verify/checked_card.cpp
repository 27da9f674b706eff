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

}  // namespace chasm::verify
