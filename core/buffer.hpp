#pragma once

// A vector for large results that are written whole. Zeroing fresh memory on one thread, a small
// page at a time, can take as long as computing features into it.

#include <cstddef>
#include <memory>
#include <vector>

#include "system/machine.hpp"

namespace chasm {

template <class T>
struct UntouchedAllocator {
    using value_type = T;

    UntouchedAllocator() = default;
    template <class Other>
    UntouchedAllocator(const UntouchedAllocator<Other>& /*other*/) {}

    T* allocate(std::size_t count) {
        T* start = std::allocator<T>().allocate(count);
        system::prefer_huge_pages(start, count * sizeof(T));
        return start;
    }
    void deallocate(T* start, std::size_t count) { std::allocator<T>().deallocate(start, count); }
    void construct(T* /*place*/) {}
    bool operator==(const UntouchedAllocator&) const = default;
};

/// resize() leaves new elements unset.
template <class T>
using Buffer = std::vector<T, UntouchedAllocator<T>>;

}  // namespace chasm
