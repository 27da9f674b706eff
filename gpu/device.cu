#include "gpu/device.hpp"

#include "gpu/runtime.cuh"

namespace chasm::gpu {
namespace {

/// Never run: loading it shows whether the build has code for a card.
__global__ void probe() {}

/// -1 until this thread takes a card.
thread_local int callers_device = -1;

std::string version_text(int version) {
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

int count_cards() {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "asking for the driver's version");
    if (driver == 0) {
        throw Error("no NVIDIA driver is installed; install one, or use the cpu back end");
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver) {
        throw Error("the NVIDIA driver supports CUDA " + version_text(driver) +
                    ", but this build needs " + runtime_version() +
                    "; update the driver, or build with an older toolkit");
    }
    if (status == cudaErrorNoDevice) {
        throw Error("the NVIDIA driver finds no card; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
    check(status, "counting the cards");
    return count;
}

}  // namespace

void check(cudaError_t status, const char* action) {
    if (status == cudaSuccess) {
        return;
    }
    // Clears the error, which the next launch's check would report again.
    static_cast<void>(cudaGetLastError());
    if (status == cudaErrorMemoryAllocation) {
        throw OutOfMemory(std::string("the GPU ran out of memory while ") + action +
                          "; close other programs that use it, or set \"backend\": \"cpu\"");
    }
    throw Failure(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status) +
                  "; run chasm doctor, or set \"backend\": \"cpu\"");
}

std::vector<Card> list_cards() {
    std::vector<Card> cards;
    for (int device = 0, count = count_cards(); device < count; ++device) {
        cudaDeviceProp properties{};
        check(cudaGetDeviceProperties(&properties, device), "asking for a card's properties");
        cards.push_back({properties.name, 10 * properties.major + properties.minor,
                         static_cast<std::int64_t>(properties.totalGlobalMem)});
    }
    return cards;
}

Card find_card(int device) {
    const std::vector<Card> cards = list_cards();
    if (device < 0 || device >= static_cast<int>(cards.size())) {
        throw Error("there is no GPU " + std::to_string(device) + "; set \"device\" from 0 to " +
                    std::to_string(cards.size() - 1));
    }
    return cards[device];
}

void take_device(int device) {
    if (callers_device < 0) {
        check(cudaGetDevice(&callers_device), "asking for the current card");
    }
    check(cudaSetDevice(device), "selecting the card");
}

void restore_card() {
    if (int now = 0;
        callers_device >= 0 && cudaGetDevice(&now) == cudaSuccess && now != callers_device) {
        static_cast<void>(cudaSetDevice(callers_device));
    }
    callers_device = -1;
}

Card select_card(int device) {
    Card card = find_card(device);
    take_device(device);
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, probe);
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
        static_cast<void>(cudaGetLastError());
        throw Error("this build has no code for the " + card.name + " (sm_" +
                    std::to_string(card.architecture) +
                    "); build chasm with that in CMAKE_CUDA_ARCHITECTURES, and for sm_60 to sm_70 "
                    "with CUDA 12");
    }
    check(status, "loading the kernels");
    return card;
}

std::string runtime_version() {
    return version_text(CUDART_VERSION);
}

}  // namespace chasm::gpu
