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

/// Launch parameters that only a card can settle. None changes a result. chasm-gpu-check times
/// their alternatives.
struct Tuning {
    /// A block of the sliding kernel takes up to this many lines of windows, from 1 to 4.
    int sliding_lines = 4;
    /// Smaller maps are searched in full.
    int fewest_screened_units = 64;
    /// The samples that a block sums by winner.
    int summed_samples = 8192;
    /// The voxels whose features are computed while those before are downloaded.
    int chunk_voxels = 1 << 16;
};

class Resources {
public:
    explicit Resources(int device = 0);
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

    /// Of the card; 75 for sm_75.
    int architecture = 0;
    int multiprocessors = 0;
    Tuning tuning;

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
