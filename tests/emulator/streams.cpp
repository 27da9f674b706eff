// Queued work runs as late as CUDA allows: only when something waits for it. A result that is read,
// or a buffer that is refilled, without a wait is therefore wrong every time.

#include <cuda_runtime.h>

#include <deque>
#include <memory>
#include <utility>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/grid.hpp"
#include "tests/emulator/memory.hpp"

namespace emulator {
namespace {

struct Queue {
    std::deque<std::function<void()>> work;
    std::size_t finished = 0;

    std::size_t queued() const { return finished + work.size(); }

    void run_until(std::size_t count) {
        while (finished < count) {
            work.front()();
            work.pop_front();
            ++finished;
        }
    }
};

struct Point {
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    std::size_t count = 0;

    void reach() const { queue->run_until(count); }
};

cudaError_t wait_for(const Point& point) {
    const std::lock_guard lock(driver_mutex());
    ++counters().waits;
    if (!options().does_nothing) {
        open_device_memory();
        point.reach();
        close_device_memory();
    }
    return cudaSuccess;
}

}  // namespace
}  // namespace emulator

// NOLINTBEGIN(readability-identifier-naming)

struct CUstream_st {
    std::shared_ptr<emulator::Queue> queue = std::make_shared<emulator::Queue>();

    emulator::Point end() const { return {queue, queue->queued()}; }
    cudaError_t add(std::function<void()> work) const {
        if (!emulator::options().does_nothing) {
            queue->work.push_back(std::move(work));
        }
        return cudaSuccess;
    }
};

struct CUevent_st {
    bool timed;
    emulator::Point point;
};

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    *stream = new CUstream_st;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    if (!stream->queue->work.empty()) {
        emulator::reject("a stream was destroyed with work in it");
    }
    delete stream;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return emulator::wait_for(stream->end());
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
    // It waits for the point that was recorded by now, whatever is recorded later.
    return stream->add([point = event->point] { point.reach(); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
    *event = new CUevent_st{(flags & cudaEventDisableTiming) == 0, {}};
    return cudaSuccess;
}

// Emulation has no speed, so each span counts as a millisecond.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = 1;
    return start->timed && end->timed ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->point = stream->end();
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return emulator::wait_for(event->point);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    const std::lock_guard lock(emulator::driver_mutex());
    const bool upload = kind == cudaMemcpyHostToDevice;
    if (!emulator::is_device_memory(upload ? to : from, bytes) ||
        emulator::is_device_memory(upload ? from : to, 1)) {
        return cudaErrorInvalidValue;
    }
    emulator::Counters& counters = emulator::counters();
    ++counters.copies;
    (upload ? counters.uploaded_bytes : counters.downloaded_bytes) +=
        static_cast<std::int64_t>(bytes);
    return stream->add([=] {
        std::memcpy(to, from, bytes);
        if (!upload && bytes > 0 && emulator::options().fault == emulator::Fault::wrong_results) {
            *static_cast<std::byte*>(to) ^= std::byte{1};
        }
    });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
    const std::lock_guard lock(emulator::driver_mutex());
    return emulator::is_device_memory(memory, bytes)
               ? stream->add([=] { std::memset(memory, value, bytes); })
               : cudaErrorInvalidValue;
}

// NOLINTEND(readability-identifier-naming)

namespace emulator {

cudaError_t launch(const cudaLaunchConfig_t& config, std::function<void()> thread) {
    const std::lock_guard lock(driver_mutex());
    const dim3 grid = config.gridDim;
    const dim3 block = config.blockDim;
    if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > 1024) {
        return cudaErrorInvalidConfiguration;
    }
    if (config.dynamicSmemBytes > std::size_t{48} * 1024) {
        return cudaErrorInvalidValue;
    }
    if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1) {
        reject("only one-dimensional launches are emulated");
    }
    if (++counters().launches >= options().failed_launch && options().failed_launch > 0) {
        return cudaErrorInvalidConfiguration;
    }
    return config.stream->add([config, body = std::move(thread)] {
        run_grid(config, body);
        ++counters().finished_launches;
    });
}

DeviceAccess::DeviceAccess(cudaStream_t stream) {
    driver_mutex().lock();
    wait_for(stream->end());
    open_device_memory();
}

DeviceAccess::~DeviceAccess() {
    close_device_memory();
    driver_mutex().unlock();
}

}  // namespace emulator
