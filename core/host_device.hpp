#pragma once

// Marks arithmetic that the CPU and CUDA back ends share. It is always inlined, so that each SIMD
// target compiles, and vectorizes, its own copy.
#ifdef __CUDACC__
#define CHASM_SHARED __host__ __device__ __forceinline__
#else
#define CHASM_SHARED inline __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define CHASM_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CHASM_UNROLL
#else
#define CHASM_UNROLL _Pragma("GCC unroll 32")
#endif

#ifdef __CUDA_ARCH__
#define CHASM_NO_UNROLL _Pragma("unroll 1")
#else
#define CHASM_NO_UNROLL
#endif

// Promises that the next loop's iterations touch different memory, so it may be vectorized.
#ifdef __clang__
#define CHASM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define CHASM_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace chasm {

template <class T>
CHASM_SHARED constexpr T lesser(T a, T b) {
    return b < a ? b : a;
}

template <class T>
CHASM_SHARED constexpr T greater(T a, T b) {
    return a < b ? b : a;
}

template <class T>
CHASM_SHARED constexpr T magnitude(T a) {
    return a < 0 ? -a : a;
}

template <class T, class U>
CHASM_SHARED constexpr T divide_up(T value, U divisor) {
    return (value + divisor - 1) / divisor;
}

template <class T, class U>
CHASM_SHARED constexpr T round_up(T value, U multiple) {
    return divide_up(value, multiple) * multiple;
}

}  // namespace chasm
