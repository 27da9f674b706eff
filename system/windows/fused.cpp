// MinGW's fma() and fmaf() round twice, which gives other bits on processors without FMA. These
// take their place.

#include <bit>
#include <cstdint>

namespace {

__extension__ using Quad = __float128;
__extension__ using QuadBits = unsigned __int128;

/// The product is exact in the wide type. An inexact sum is rounded to its odd neighbor, after
/// which the last rounding is right (Boldo and Melquiond 2008).
template <class Wide, class Bits, class T>
T fused(T a, T b, T c) {
    const Wide product = static_cast<Wide>(a) * b;
    const Wide sum = product + c;
    const Wide part = sum - product;
    const Wide lost = (product - (sum - part)) + (c - part);
    auto bits = std::bit_cast<Bits>(sum);
    if ((lost < 0 || lost > 0) && bits % 2 == 0) {
        bits = (lost > 0) == (sum > 0) ? bits + 1 : bits - 1;
    }
    return static_cast<T>(std::bit_cast<Wide>(bits));
}

}  // namespace

extern "C" float fmaf(float a, float b, float c) {
    return fused<double, std::uint64_t>(a, b, c);
}

extern "C" double fma(double a, double b, double c) {
    return fused<Quad, QuadBits>(a, b, c);
}
