#pragma once

// Elementary functions made of +, -, *, / and sqrt alone. IEEE 754 fixes those, so the results have
// the same bits with every C library, SIMD target and GPU. Relative errors stay below 1e-14.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/host_device.hpp"

namespace chasm::portable {

inline constexpr double ln2 = 0.6931471805599453;

template <class To, class From>
CHASM_SHARED To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// A series waits for each of its steps. The functions that end in _each replace `Count` values at
// once, with the same bits, and with this many keep a CPU's vectors busy.
inline constexpr int batch = 32;

/// ln((1 + t)/(1 - t)) for |t| <= 0.172.
template <int Count>
CHASM_SHARED void twice_atanh_each(double* t) {
    double series[Count]{};
    CHASM_UNROLL
    for (int term = 9; term >= 0; --term) {
        for (int at = 0; at < Count; ++at) {
            series[at] = series[at] * (t[at] * t[at]) + 2.0 / (2 * term + 1);
        }
    }
    for (int at = 0; at < Count; ++at) {
        t[at] *= series[at];
    }
}

/// A positive normal number, as 2^exponent times a mantissa between sqrt(1/2) and sqrt(2).
struct Split {
    CHASM_SHARED explicit Split(double x) {
        constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd;
        const auto bits = bit_cast<std::uint64_t>(x);
        exponent = static_cast<std::int32_t>((bits - root_half) >> 32) >> 20;
        mantissa = bit_cast<double>(bits - (static_cast<std::uint64_t>(exponent) << 52));
    }

    int exponent;
    double mantissa;
};

/// For positive normal x. Exact at powers of two.
CHASM_SHARED double log2(double x) {
    const Split parts(x);
    double series = (parts.mantissa - 1) / (parts.mantissa + 1);
    twice_atanh_each<1>(&series);
    return parts.exponent + series * (1 / ln2);
}

CHASM_SHARED double log(double x) {
    return log2(x) * ln2;
}

/// Of a vector whose squares neither overflow nor vanish.
CHASM_SHARED double length(double x, double y, double z = 0) {
    return std::sqrt(x * x + y * y + z * z);
}

/// For |x| <= 700.
template <int Count>
CHASM_SHARED void exp_each(double* x) {
    constexpr double ln2_high = 0.693147180369123816490;  // 32 bits, so its multiples are exact
    constexpr double ln2_low = 1.90821492927058770002e-10;
    double rest[Count];
    double series[Count];
    for (int at = 0; at < Count; ++at) {
        const int power = static_cast<int>(x[at] / ln2 + (x[at] < 0 ? -0.5 : 0.5));
        rest[at] = (x[at] - power * ln2_high) - power * ln2_low;
        series[at] = 1;
        x[at] = bit_cast<double>(static_cast<std::uint64_t>(power + 1023) << 52);
    }
    CHASM_UNROLL
    for (int term = 13; term >= 1; --term) {
        for (int at = 0; at < Count; ++at) {
            series[at] = 1 + series[at] * rest[at] * (1.0 / term);
        }
    }
    for (int at = 0; at < Count; ++at) {
        x[at] *= series[at];
    }
}

CHASM_SHARED double exp(double x) {
    exp_each<1>(&x);
    return x;
}

/// cos(2 pi turns), within 1e-15.
CHASM_SHARED double cos_of_turns(double turns) {
    const double angle = 6.283185307179586 * (0.25 - std::fabs(turns - std::floor(turns + 0.5)));
    double series = 1;
    for (int term = 10; term >= 1; --term) {
        series = 1 - series * angle * angle / (2 * term * (2 * term + 1));
    }
    return angle * series;
}

/// For |x| <= 1e150.
template <int Count>
CHASM_SHARED void asinh_each(double* x) {
    // Near 0, log(size + root) would lose the low bits of x. Both ways share one series.
    constexpr double small = 0.25;
    double series[Count];
    double exponents[Count];
    for (int at = 0; at < Count; ++at) {
        const double size = std::fabs(x[at]);
        const double root = std::sqrt(1 + size * size);
        const Split parts(size + root);
        exponents[at] = parts.exponent;
        series[at] = (size < small ? size : parts.mantissa - 1) /
                     ((size < small ? root : parts.mantissa) + 1);
    }
    twice_atanh_each<Count>(series);
    for (int at = 0; at < Count; ++at) {
        const double result =
            std::fabs(x[at]) < small ? series[at] : (exponents[at] + series[at] * (1 / ln2)) * ln2;
        x[at] = x[at] < 0 ? -result : result;
    }
}

CHASM_SHARED double asinh(double x) {
    asinh_each<1>(&x);
    return x;
}

}  // namespace chasm::portable
