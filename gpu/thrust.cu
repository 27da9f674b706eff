#include "gpu/thrust.hpp"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

namespace chasm::gpu {

std::int64_t thrust_sum(const std::int32_t* values, std::int64_t count,
                        [[maybe_unused]] Resources& resources,
                        [[maybe_unused]] CUstream_st* stream) try {
#ifdef __CUDACC__
    struct Scratch {
        using value_type = char;
        Resources& pools;

        char* allocate(std::ptrdiff_t bytes) const {
            return static_cast<char*>(pools.take(Place::device, bytes));
        }
        void deallocate(char* memory, std::size_t /*bytes*/) const {
            pools.give_back(Place::device, memory);
        }
    } scratch{resources};
    const auto policy = thrust::cuda::par(scratch).on(stream);
#else
    const auto& policy = thrust::device;
#endif
    return thrust::reduce(policy, values, values + count, std::int64_t{0});
} catch (const std::exception& error) {
    throw Error(std::string("Thrust failed: ") + error.what() +
                R"(; free GPU memory, or set "backend": "cpu")");
}

}  // namespace chasm::gpu
