#include "core/buffer.hpp"

#include <sys/mman.h>

namespace chasm {

void prefer_huge_pages(void* start, std::size_t bytes) {
    constexpr std::size_t huge_page = 2 << 20;
    if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
        // Only a hint, so a refusal changes nothing.
        madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
    }
}

}  // namespace chasm
