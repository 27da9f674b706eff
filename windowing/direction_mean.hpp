#pragma once

#include "core/portable_math.hpp"

namespace chasm::windowing {

/// The NaN is spelled out because 0/0 has other bits on a GPU than on a CPU.
CHASM_SHARED float no_features() {
    return portable::bit_cast<float>(0x7fc00000);
}

template <class Real>
CHASM_SHARED float direction_mean(Real total, Real directions) {
    return directions > 0 ? static_cast<float>(total / directions) : no_features();
}

}  // namespace chasm::windowing
