#pragma once

// What a GpuContext owns. Back ends reach it through the types in gpu/runtime.cuh.

#include <array>
#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <vector>

#include "gpu/context.hpp"

struct CUstream_st;

namespace chasm::gpu {

/// Device memory, or page-locked host memory, which copies can overlap with kernels from.
enum class Place : std::uint8_t { device, pinned };

class Resources {
public:
    Resources() = default;
    ~Resources();
    Resources(const Resources&) = delete;
    Resources& operator=(const Resources&) = delete;

    /// Throws OutOfMemory, after giving all idle memory back to the driver did not help.
    void* take(Place place, std::size_t bytes);
    /// No queued work may still use it.
    void give_back(Place place, void* memory);

    CUstream_st* take_stream();
    /// Its work must be done.
    void give_back(CUstream_st* stream);

    /// While set, each kernel is waited for, and its time added.
    std::atomic<bool> timing = false;
    std::atomic<double> kernel_seconds = 0;

private:
    struct Pool {
        std::map<void*, std::size_t> lent;
        std::multimap<std::size_t, void*> idle;
    };

    void free_idle(Place place);

    std::mutex mutex_;
    std::array<Pool, 2> pools_;
    std::vector<CUstream_st*> streams_;
};

/// Those of the execution's context; new ones if it has none.
inline std::shared_ptr<Resources> resources_for(const Execution& execution) {
    return execution.gpu != nullptr ? execution.gpu->resources()
                                    : GpuContext(execution.device).resources();
}

}  // namespace chasm::gpu
