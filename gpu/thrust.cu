#include "gpu/thrust.hpp"

#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include "core/host_device.hpp"

namespace chasm::gpu {
namespace {

#ifdef __CUDACC__
struct Scratch {
    using value_type = char;
    Resources& pools;
    cudaStream_t stream;

    char* allocate(std::ptrdiff_t bytes) const {
        return static_cast<char*>(pools.take(Place::device, bytes));
    }
    /// Thrust frees memory that queued work still uses, since cudaFree waits. An error here is
    /// reported by Thrust's own wait.
    void deallocate(char* memory, std::size_t /*bytes*/) const {
        static_cast<void>(cudaStreamSynchronize(stream));
        pools.give_back(Place::device, memory);
    }
};
#endif

/// Calls `work` with a policy that runs in the stream, on the context's memory.
template <class Work>
auto with_policy([[maybe_unused]] const ThrustCalls& calls, const Work& work) {
#ifdef __CUDACC__
    Scratch scratch{calls.resources, calls.stream};
    return explaining_failure([&] { return work(thrust::cuda::par(scratch).on(calls.stream)); });
#else
    return explaining_failure([&] { return work(thrust::device); });
#endif
}

struct IsMarked {
    CHASM_SHARED bool operator()(std::int32_t mark) const { return mark != 0; }
};

}  // namespace

std::int64_t ThrustCalls::sum(const std::int32_t* values, std::int64_t count) const {
    return with_policy(*this, [&](const auto& policy) {
        return thrust::reduce(policy, values, values + count, std::int64_t{0});
    });
}

void ThrustCalls::find_marked(const std::int32_t* marks, std::int64_t count,
                              std::int64_t* indices) const {
    const thrust::counting_iterator<std::int64_t> all(0);
    with_policy(*this, [&](const auto& policy) {
        thrust::copy_if(policy, all, all + count, marks, indices, IsMarked{});
    });
}

void ThrustCalls::sort(std::uint32_t* keys, std::int64_t count) const {
    with_policy(*this, [&](const auto& policy) { thrust::sort(policy, keys, keys + count); });
}

}  // namespace chasm::gpu
