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

/// How long device memory is kept. Streaming must always find room, so what is kept for a step is
/// refused past half of the card, and what is kept for later steps past a sixth.
enum class Stay : std::uint8_t { in_passing, for_a_step, for_later };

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
    /// So many threads copy out of pinned memory faster than the driver does with one.
    int fewest_copying_threads = 4;
};

class Resources {
public:
    Resources(int device, const Card& card);
    ~Resources();
    Resources(const Resources&) = delete;
    Resources& operator=(const Resources&) = delete;

    /// Throws OutOfMemory, after giving all idle memory back to the driver did not help.
    void* take(Place place, std::size_t bytes, Stay stay = Stay::in_passing);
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

    void* take_from_pool(Place place, std::size_t bytes);
    void return_to_pool(Place place, void* memory);
    void free_idle(Place place);
    void select() const;

    int device_;
    std::size_t memory_bytes_;
    /// The blocks that do not stay in passing, and their total.
    std::map<void*, std::size_t> staying_;
    std::size_t staying_bytes_ = 0;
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
