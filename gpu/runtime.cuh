#pragma once

// The CUDA runtime behind checked, owning types. Back ends call CUDA through these alone.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "gpu/resources.hpp"

namespace chasm::gpu {

/// What a block gets on every supported card without asking.
inline constexpr int max_shared_bytes = 48 * 1024;

/// Throws OutOfMemory or Error, saying "while `action`", unless the call succeeded.
void check(cudaError_t status, const char* action);

/// Makes a card the calling thread's, until restore_card().
void take_device(int device);

/// Work in a stream runs in order. Destroy it before the buffers that its work uses.
class Stream {
public:
    explicit Stream(Resources& resources)
        : resources_(resources), handle_(resources.take_stream()) {}
    ~Stream() {
        // An error here was, or will be, reported by a checked call.
        static_cast<void>(cudaStreamSynchronize(handle_));
        resources_.give_back(handle_);
    }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    cudaStream_t handle() const { return handle_; }
    Resources& resources() const { return resources_; }
    void wait() const { check(cudaStreamSynchronize(handle_), "waiting for the GPU"); }

    // The host memory of a copy must not be touched until wait() returns.
    template <class T>
    void upload(T* device, const T* host, std::size_t count) const {
        check(cudaMemcpyAsync(device, host, count * sizeof(T), cudaMemcpyHostToDevice, handle_),
              "copying to the GPU");
    }
    template <class T>
    void download(T* host, const T* device, std::size_t count) const {
        check(cudaMemcpyAsync(host, device, count * sizeof(T), cudaMemcpyDeviceToHost, handle_),
              "copying from the GPU");
    }
    template <class T>
    void zero(T* device, std::size_t count) const {
        check(cudaMemsetAsync(device, 0, count * sizeof(T), handle_), "clearing GPU memory");
    }

    /// Calls `start`, which launches a kernel in this stream, and times it if that is wanted.
    void start_kernel(const std::function<cudaError_t()>& start) const;

private:
    Resources& resources_;
    cudaStream_t handle_;
};

/// A point in a stream's work. Until it is recorded, it counts as passed.
class Event {
public:
    explicit Event(unsigned flags) {
        cudaEvent_t handle = nullptr;
        check(cudaEventCreateWithFlags(&handle, flags), "creating an event");
        handle_.reset(handle);
    }

    void record(const Stream& stream) const {
        check(cudaEventRecord(handle_.get(), stream.handle()), "recording an event");
    }
    void wait() const { check(cudaEventSynchronize(handle_.get()), "waiting for the GPU"); }

    /// Both must have been made with cudaEventDefault. Waits for this one.
    double seconds_since(const Event& earlier) const {
        wait();
        float milliseconds = 0;
        check(cudaEventElapsedTime(&milliseconds, earlier.handle_.get(), handle_.get()),
              "timing a kernel");
        return milliseconds / 1000.0;
    }

    /// Makes the stream's later work wait for this point.
    void hold_up(const Stream& stream) const {
        check(cudaStreamWaitEvent(stream.handle(), handle_.get(), 0), "ordering streams");
    }

private:
    struct Destroy {
        void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
    };
    std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Destroy> handle_;
};

/// Memory lent by a context, whose resources must outlive it.
template <class T, Place Where = Place::device>
class Buffer {
public:
    Buffer() = default;
    Buffer(Resources& resources, std::size_t count, Stay stay = Stay::in_passing)
        : memory_(static_cast<T*>(resources.take(Where, count * sizeof(T), stay)),
                  GiveBack{&resources}),
          count_(count) {}

    /// A device copy of `values`, complete on return. Without any, it has no memory.
    Buffer(std::span<const T> values, const Stream& stream) {
        if (!values.empty()) {
            reserve(stream.resources(), values.size());
            stream.upload(data(), values.data(), count_);
            stream.wait();
        }
    }

    T* data() const { return memory_.get(); }
    std::size_t size() const { return memory_ ? count_ : 0; }

    /// Makes room for `count` elements. Growing loses the contents.
    void reserve(Resources& resources, std::size_t count) {
        if (count > size()) {
            memory_.reset();
            *this = Buffer(resources, count);
        }
    }

    /// The first `count` elements, once the stream's work is done.
    std::vector<T> read(std::size_t count, const Stream& stream) const {
        std::vector<T> values(count);
        stream.download(values.data(), data(), count);
        stream.wait();
        return values;
    }

private:
    struct GiveBack {
        Resources* resources;
        void operator()(T* memory) const { resources->give_back(Where, memory); }
    };
    std::unique_ptr<T, GiveBack> memory_{nullptr, GiveBack{nullptr}};
    std::size_t count_ = 0;
};

template <class T>
using PinnedBuffer = Buffer<T, Place::pinned>;

/// Grids and blocks have one dimension: only that one reaches 2^31 - 1 blocks.
struct LaunchShape {
    std::int64_t blocks;
    int threads;
    std::size_t shared_bytes = 0;
};

template <class... Parameters>
void launch(void (*kernel)(Parameters...), LaunchShape shape, const Stream& stream,
            std::type_identity_t<Parameters>... arguments) {
    expect(shape.blocks <= INT32_MAX, "a launch has fewer than 2^31 blocks");
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(shape.blocks));
    config.blockDim = dim3(shape.threads);
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = stream.handle();
    stream.start_kernel([&] { return cudaLaunchKernelEx(&config, kernel, arguments...); });
}

/// A card that drives a display ends a kernel after 2 s. This many instructions, summed over the
/// threads, take a multiprocessor 0.25 s if it issues one in every eighth cycle at 1 GHz.
inline constexpr std::int64_t most_work_for_multiprocessor = 1'000'000'000;

/// What an operation in double precision counts for, as on a consumer card.
inline constexpr std::int64_t double_work = 32;

/// Launches the blocks in as many parts as keep each part short. `block_work` is a high guess at a
/// block's instructions. The kernel's last parameter is the part's first block.
template <class Kernel, class... Arguments>
void launch_in_parts(Kernel kernel, LaunchShape shape, std::int64_t block_work,
                     const Stream& stream, const Arguments&... arguments) {
    const std::int64_t most = stream.resources().multiprocessors *
                              std::max<std::int64_t>(most_work_for_multiprocessor / block_work, 1);
    for (std::int64_t first = 0; first < shape.blocks; first += most) {
        launch(kernel, {std::min(most, shape.blocks - first), shape.threads, shape.shared_bytes},
               stream, arguments..., first);
    }
}

}  // namespace chasm::gpu
