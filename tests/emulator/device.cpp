// The emulated driver and its one card.

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

#include "tests/emulator/emulator.hpp"

namespace emulator {

std::recursive_mutex& driver_mutex() {
    static std::recursive_mutex mutex;
    return mutex;
}

Options& options() {
    // The variable lets tests of the whole program meet a faulty card.
    static Options current{.fault = std::getenv("CHASM_EMULATOR_WRONG_RESULTS") != nullptr
                                        ? Fault::wrong_results
                                        : Fault::none};
    return current;
}

Counters& counters() {
    static Counters current;
    return current;
}

void reject(const std::string& reason) {
    static_cast<void>(std::fputs(("CUDA emulator: " + reason + "\n").c_str(), stderr));
    std::abort();
}

}  // namespace emulator

// NOLINTBEGIN(readability-identifier-naming)

using emulator::Fault;

namespace {

thread_local int current_device = 0;

cudaError_t status_of(int device) {
    return device == 0 || device == 1 ? cudaSuccess : cudaErrorInvalidDevice;
}

}  // namespace

const char* cudaGetErrorString(cudaError_t error) {
    switch (error) {
        case cudaErrorInvalidValue:
            return "invalid argument";
        case cudaErrorInvalidConfiguration:
            return "invalid configuration argument";
        default:
            return "another error";
    }
}

// Every call here returns its own error, and the back ends only use this one to clear it.
cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int* version) {
    const Fault fault = emulator::options().fault;
    *version = fault == Fault::old_driver ? 11040 : CUDART_VERSION;
    *version = fault == Fault::no_driver ? 0 : *version;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
    const Fault fault = emulator::options().fault;
    if (fault == Fault::no_driver || fault == Fault::old_driver) {
        return cudaErrorInsufficientDriver;
    }
    *count = fault == Fault::no_card ? 0 : 2;
    return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    const bool old = emulator::options().fault == Fault::unsupported_card;
    *properties = {"CUDA emulator", static_cast<std::size_t>(emulator::options().memory_bytes),
                   old ? 6 : 7, old ? 1 : 5};
    return status_of(device);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*attribute*/, int device) {
    *value = 1;
    return status_of(device);
}

cudaError_t cudaSetDevice(int device) {
    current_device = status_of(device) == cudaSuccess ? device : current_device;
    return status_of(device);
}

cudaError_t cudaGetDevice(int* device) {
    *device = current_device;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, void (* /*kernel*/)()) {
    return emulator::options().fault == Fault::unsupported_card ? cudaErrorNoKernelImageForDevice
                                                                : cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)
