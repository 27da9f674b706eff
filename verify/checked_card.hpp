#pragma once

#include <memory>

#include "gpu/context.hpp"

namespace chasm::verify {

/// Throws Error unless the card can be used, and has the CPU's bits on a short self-check.
std::unique_ptr<const GpuContext> open_checked_card(int device, int threads);

}  // namespace chasm::verify
