#include "tests/emulator/memory.hpp"

#include <cuda_runtime.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "core/random.hpp"
#include "tests/emulator/emulator.hpp"

namespace emulator {
namespace {

constexpr std::byte fence_byte{0xa5};

std::size_t page_size() {
    return sysconf(_SC_PAGESIZE);
}

std::list<FencedMemory>& allocations() {
    static std::list<FencedMemory> all;
    return all;
}

}  // namespace

FencedMemory::FencedMemory(std::size_t bytes) {
    // CUDA aligns to 256 bytes; 16 is the most that a load needs, and leaves less room to overrun.
    const std::size_t padded = chasm::round_up(bytes, 16);
    const std::size_t size = chasm::round_up(padded + 16, page_size());
    void* mapped =
        mmap(nullptr, size + 2 * page_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) {
        reject("the host has no memory left");
    }
    pages_ = {static_cast<std::byte*>(mapped) + page_size(), size};
    bytes_ = pages_.last(padded).first(bytes);
    set_accessible(true);
    std::ranges::fill(pages_, fence_byte);
    poison();
}

FencedMemory::~FencedMemory() {
    munmap(pages_.data() - page_size(), pages_.size() + 2 * page_size());
}

bool FencedMemory::holds(const void* start, std::size_t count) const {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(start) - reinterpret_cast<std::uintptr_t>(bytes_.data());
    return offset <= bytes_.size() && count <= bytes_.size() - offset;
}

void FencedMemory::poison() const {
    // All ones is NaN; other seeds give other garbage, so a result that depends on it changes.
    const std::uint64_t fill =
        options().seed == 0 ? 0xff : chasm::Random(options().seed).bits(0) % 254 + 1;
    std::ranges::fill(bytes_, static_cast<std::byte>(fill));
}

void FencedMemory::check_fences() const {
    const auto intact = [](const std::byte* begin, const std::byte* end) {
        return std::count(begin, end, fence_byte) == end - begin;
    };
    if (!intact(pages_.data(), bytes_.data()) ||
        !intact(bytes_.data() + bytes_.size(), pages_.data() + pages_.size())) {
        reject("a kernel wrote outside its memory");
    }
}

void FencedMemory::set_accessible(bool accessible) const {
    mprotect(pages_.data(), pages_.size(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
}

bool is_device_memory(const void* start, std::size_t bytes) {
    return std::ranges::any_of(
        allocations(), [&](const FencedMemory& memory) { return memory.holds(start, bytes); });
}

void open_device_memory() {
    for (const FencedMemory& memory : allocations()) {
        memory.set_accessible(true);
    }
}

void close_device_memory() {
    for (const FencedMemory& memory : allocations()) {
        memory.check_fences();
        memory.set_accessible(false);
    }
}

void reject_host_pointers(std::span<const std::byte> argument) {
    const std::lock_guard lock(driver_mutex());
    // Arguments have no types here, so any word that is the address of mapped memory counts as a
    // pointer. Heap and stack lie this high, and two small integers side by side do not.
    constexpr std::uintptr_t lowest_host_address = 0x500000000000;
    for (std::size_t at = 0; at + sizeof(void*) <= argument.size(); at += sizeof(void*)) {
        std::byte* pointer = nullptr;
        std::memcpy(static_cast<void*>(&pointer), &argument[at], sizeof pointer);
        const auto address = reinterpret_cast<std::uintptr_t>(pointer);
        unsigned char resident = 0;
        if (address >= lowest_host_address && address >> 48 == 0 &&
            static_cast<std::uint32_t>(address) != 0 && !is_device_memory(pointer, 0) &&
            mincore(pointer - address % page_size(), 1, &resident) == 0) {
            reject("a kernel was given a host pointer");
        }
    }
}

}  // namespace emulator

// NOLINTBEGIN(readability-identifier-naming)

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
    const std::lock_guard lock(emulator::driver_mutex());
    emulator::Counters& counters = emulator::counters();
    const bool chosen = counters.allocations + 1 == emulator::options().refused_allocation &&
                        counters.refused_allocations < 2;
    if (chosen || counters.bytes_in_use + static_cast<std::int64_t>(bytes) >
                      emulator::options().memory_bytes) {
        ++counters.refused_allocations;
        return cudaErrorMemoryAllocation;
    }
    ++counters.allocations;
    counters.bytes_in_use += static_cast<std::int64_t>(bytes);
    const emulator::FencedMemory& allocation = emulator::allocations().emplace_back(bytes);
    allocation.set_accessible(false);
    *memory = allocation.bytes().data();
    return cudaSuccess;
}

// Stricter than CUDA, which may wait for queued work: here that work would find the memory gone.
cudaError_t cudaFree(void* memory) {
    const std::lock_guard lock(emulator::driver_mutex());
    const auto found =
        std::ranges::find(emulator::allocations(), memory,
                          [](const auto& allocation) { return allocation.bytes().data(); });
    if (found == emulator::allocations().end()) {
        emulator::reject("cudaFree was given memory that cudaMalloc did not return");
    }
    emulator::counters().bytes_in_use -= std::ssize(found->bytes());
    emulator::allocations().erase(found);
    return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
    const std::lock_guard lock(emulator::driver_mutex());
    ++emulator::counters().allocations;
    *memory = std::memset(::operator new(bytes), 0xff, bytes);
    return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
    ::operator delete(memory);
    return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)
