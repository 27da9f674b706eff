#pragma once

// A stand-in for the part of the CUDA runtime that the back ends use, so that a host compiler can
// build and run the same .cu files. Names and numbers are those of CUDA's documentation.

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size)

#include <atomic>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>

#define CUDART_VERSION 13000
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)

struct dim3 {
    constexpr dim3(unsigned columns = 1, unsigned rows = 1, unsigned slices = 1) noexcept
        : x(columns), y(rows), z(slices) {}
    unsigned x, y, z;
};

// Only one emulated thread runs at a time.
extern dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorInsufficientDriver = 35,
    cudaErrorInvalidDeviceFunction = 98,
    cudaErrorNoDevice = 100,
    cudaErrorInvalidDevice = 101,
    cudaErrorNoKernelImageForDevice = 209,
    cudaErrorInvalidResourceHandle = 400,
};
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2 };
enum cudaDeviceAttr { cudaDevAttrMultiProcessorCount = 16 };
inline constexpr unsigned cudaStreamNonBlocking = 1;
inline constexpr unsigned cudaEventDefault = 0;
inline constexpr unsigned cudaEventDisableTiming = 2;

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;

struct cudaDeviceProp {
    const char* name;
    std::size_t totalGlobalMem;
    int major;
    int minor;
};
struct cudaFuncAttributes {};
struct cudaLaunchConfig_t {
    dim3 gridDim;
    dim3 blockDim;
    std::size_t dynamicSmemBytes;
    cudaStream_t stream;
};

const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)());
cudaError_t cudaMalloc(void** memory, std::size_t bytes);
cudaError_t cudaMallocHost(void** memory, std::size_t bytes);
cudaError_t cudaFree(void* memory);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);

namespace emulator {

enum class Meeting : std::uint8_t { block_barrier, warp_barrier, shuffle, sum, maximum };

/// Waits for the thread's warp or block. A block barrier returns whether any `value` was set; a
/// shuffle returns the value of lane `source`; the others reduce 32-bit values over the warp.
std::uint64_t meet(Meeting kind, int line, unsigned mask, std::uint64_t value, unsigned source);

void* dynamic_shared_memory();
void reject_host_pointers(std::span<const std::byte> argument);
cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread);

/// Finishes a stream's work, and lets host code, which is Thrust's, read device memory.
class DeviceAccess {
public:
    explicit DeviceAccess(cudaStream_t stream);
    ~DeviceAccess();
    DeviceAccess(const DeviceAccess&) = delete;
    DeviceAccess& operator=(const DeviceAccess&) = delete;
};

template <class T>
void check_argument(T argument) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&argument);
#endif
    reject_host_pointers(std::as_bytes(std::span(&argument, 1)));
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source, int line) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    bits = meet(Meeting::shuffle, line, mask, bits, source);
    std::memcpy(&value, &bits, sizeof value);
    return value;
}

}  // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): pointers are parameters too.
    static_assert((sizeof(Parameters) + ... + 0) <= 4096,
                  "a kernel's parameters take at most 4 KB");
    (emulator::check_argument<Parameters>(arguments), ...);
    return emulator::launch(*config, [=] { kernel(arguments...); });
}

inline int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
    return static_cast<int>(
        emulator::meet(emulator::Meeting::block_barrier, line, ~0U, predicate, 0));
}

inline void __syncthreads(int line = __builtin_LINE()) {
    __syncthreads_or(0, line);
}

inline void __syncwarp(unsigned mask = ~0U, int line = __builtin_LINE()) {
    emulator::meet(emulator::Meeting::warp_barrier, line, mask, 0, 0);
}

inline int __reduce_add_sync(unsigned mask, int value, int line = __builtin_LINE()) {
    return static_cast<int>(emulator::meet(emulator::Meeting::sum, line, mask, value, 0));
}

inline int __reduce_max_sync(unsigned mask, int value, int line = __builtin_LINE()) {
    return static_cast<int>(emulator::meet(emulator::Meeting::maximum, line, mask, value, 0));
}

template <class T>
T __shfl_sync(unsigned mask, T value, int lane, int line = __builtin_LINE()) {
    return emulator::shuffle(mask, value, lane, line);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_mask, int line = __builtin_LINE()) {
    return emulator::shuffle(mask, value, (threadIdx.x % 32) ^ lane_mask, line);
}

/// The lowest lanes keep their own value.
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance, int line = __builtin_LINE()) {
    const unsigned lane = threadIdx.x % 32;
    return emulator::shuffle(mask, value, lane >= distance ? lane - distance : lane, line);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
    unsigned result = 0;
    for (unsigned place = 0; place < 4; ++place) {
        result |= (bytes >> 8 * (selector >> 4 * place & 7U) & 0xffU) << 8 * place;
    }
    return result;
}

inline int __clz(int value) {
    return std::countl_zero(static_cast<unsigned>(value));
}

inline int __dp4a(int first, int second, int sum) {
    for (int shift = 0; shift < 32; shift += 8) {
        sum += static_cast<std::int8_t>(first >> shift) * static_cast<std::int8_t>(second >> shift);
    }
    return sum;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << shift % 32 >> 32);
}

inline unsigned __umulhi(unsigned first, unsigned second) {
    return static_cast<unsigned>((std::uint64_t{first} * second) >> 32);
}

// Like CUDA's, these order no other memory access.
template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
    static_assert(std::is_integral_v<T>, "sums of floats would depend on the order of threads");
    return std::atomic_ref(*address).fetch_add(value, std::memory_order_relaxed);
}

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
    std::atomic_ref(*address).compare_exchange_strong(expected, value, std::memory_order_relaxed);
    return expected;
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size)
