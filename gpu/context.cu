#include "gpu/context.hpp"

#include "gpu/runtime.cuh"

namespace chasm {
namespace gpu {
namespace {

/// Cases differ in size, so idle blocks that fit no later request must not pile up.
constexpr std::size_t max_idle_bytes = std::size_t{512} << 20;
constexpr std::size_t max_idle_blocks = 256;
constexpr std::size_t most_headroom = std::size_t{32} << 20;

cudaError_t allocate(Place place, void** memory, std::size_t bytes) {
    return place == Place::device ? cudaMalloc(memory, bytes) : cudaMallocHost(memory, bytes);
}

}  // namespace

Resources::Resources(int device, const Card& card)
    : architecture(card.architecture), device_(device), memory_bytes_(card.memory_bytes) {
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device),
          "asking for a card's properties");
}

Resources::~Resources() {
    free_idle(Place::device);
    free_idle(Place::pinned);
    for (cudaStream_t stream : streams_) {
        static_cast<void>(cudaStreamDestroy(stream));
    }
}

void Resources::free_idle(Place place) {
    Pool& pool = pools_.at(static_cast<int>(place));
    for (const auto& [bytes, memory] : pool.idle) {
        static_cast<void>(place == Place::device ? cudaFree(memory) : cudaFreeHost(memory));
    }
    pool.idle.clear();
}

void Resources::select() const {
    take_device(device_);
}

void* Resources::take(Place place, std::size_t bytes, Stay stay) {
    const std::lock_guard lock(mutex_);
    if (stay == Stay::in_passing) {
        return take_from_pool(place, bytes);
    }
    if (staying_bytes_ + bytes > memory_bytes_ / (stay == Stay::for_later ? 6 : 2)) {
        check(cudaErrorMemoryAllocation, "keeping a case");
    }
    // Other programs may hold most of the card, so some room must be seen to remain.
    const auto put_back = [this](void* memory) { return_to_pool(Place::device, memory); };
    const std::unique_ptr<void, decltype(put_back)> headroom(
        take_from_pool(Place::device, std::min(memory_bytes_ / 64, most_headroom)), put_back);
    void* memory = take_from_pool(place, bytes);
    staying_bytes_ += staying_[memory] = bytes;
    return memory;
}

void* Resources::take_from_pool(Place place, std::size_t bytes) {
    Pool& pool = pools_.at(static_cast<int>(place));
    if (const auto fit = pool.idle.lower_bound(bytes);
        fit != pool.idle.end() && fit->first <= 2 * bytes) {
        void* memory = fit->second;
        pool.lent[memory] = fit->first;
        pool.idle.erase(fit);
        return memory;
    }
    std::size_t idle_bytes = 0;
    for (const auto& block : pool.idle) {
        idle_bytes += block.first;
    }
    if (idle_bytes > max_idle_bytes || pool.idle.size() > max_idle_blocks) {
        free_idle(place);
    }
    select();
    void* memory = nullptr;
    cudaError_t status = allocate(place, &memory, bytes);
    if (status == cudaErrorMemoryAllocation && !pool.idle.empty()) {
        static_cast<void>(cudaGetLastError());
        free_idle(place);
        status = allocate(place, &memory, bytes);
    }
    check(status, place == Place::device ? "allocating memory" : "allocating pinned memory");
    pool.lent[memory] = bytes;
    return memory;
}

void Resources::give_back(Place place, void* memory) {
    const std::lock_guard lock(mutex_);
    if (const auto block = staying_.extract(memory)) {
        staying_bytes_ -= block.mapped();
    }
    return_to_pool(place, memory);
}

void Resources::return_to_pool(Place place, void* memory) {
    Pool& pool = pools_.at(static_cast<int>(place));
    pool.idle.emplace(pool.lent.extract(memory).mapped(), memory);
}

cudaStream_t Resources::take_stream() {
    const std::lock_guard lock(mutex_);
    select();
    cudaStream_t stream = nullptr;
    if (streams_.empty()) {
        check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    } else {
        stream = streams_.back();
        streams_.pop_back();
    }
    return stream;
}

void Resources::give_back(cudaStream_t stream) {
    const std::lock_guard lock(mutex_);
    streams_.push_back(stream);
}

void Stream::start_kernel(const std::function<cudaError_t()>& start) const {
    if (!resources_.timing) {
        check(start(), "launching a kernel");
        return;
    }
    const Event before(cudaEventDefault);
    const Event after(cudaEventDefault);
    before.record(*this);
    check(start(), "launching a kernel");
    after.record(*this);
    resources_.kernel_seconds += after.seconds_since(before);
}

}  // namespace gpu

GpuContext::GpuContext(int device)
    : device_(device),
      card_(gpu::select_card(device)),
      resources_(std::make_shared<gpu::Resources>(device, card_)) {}

std::shared_ptr<gpu::Resources> GpuContext::resources() const {
    gpu::take_device(device_);
    return resources_;
}

double GpuContext::seconds_in_kernels(const std::function<void()>& work) const {
    const auto stop = [](gpu::Resources* timed) { timed->timing = false; };
    const std::unique_ptr<gpu::Resources, decltype(stop)> timed(resources_.get(), stop);
    timed->kernel_seconds = 0;
    timed->timing = true;
    work();
    return timed->kernel_seconds;
}

}  // namespace chasm
