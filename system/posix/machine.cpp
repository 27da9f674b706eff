#include "system/machine.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <malloc.h>
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <optional>
#include <string>

#include "system/posix/control_groups.hpp"

namespace chasm::system {
namespace {

/// From one of Linux's lists of sizes in kB.
std::optional<std::int64_t> bytes_listed(const char* file, const char* name) {
    std::ifstream list(file);
    for (std::string word; list >> word;) {
        if (std::int64_t kilobytes = 0; word == name && list >> kilobytes) {
            return kilobytes << 10;
        }
    }
    return std::nullopt;
}

}  // namespace

int granted_cores() {
#ifdef __linux__
    std::array<cpu_set_t, 8> granted{};
    sched_getaffinity(0, sizeof granted, granted.data());
    return std::max(CPU_COUNT_S(sizeof granted, granted.data()), 1);
#else
    return std::max(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)), 1);
#endif
}

int core_quota() {
    return ControlGroups().cores();
}

std::int64_t free_memory() {
    std::int64_t bytes = bytes_listed("/proc/meminfo", "MemAvailable:")
                             .value_or(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
        bytes = static_cast<std::int64_t>(std::min<rlim_t>(bytes, limit.rlim_cur));
    }
    return std::min(bytes, ControlGroups().memory_bytes());
}

std::int64_t peak_memory() {
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    // Linux's getrusage() would count the parent's peak, and that of macOS is in bytes.
    return bytes_listed("/proc/self/status", "VmHWM:").value_or(used.ru_maxrss);
}

void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = 2 << 20;
    if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
        madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
    }
#endif
}

void trim_heap() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void around_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
    pthread_atfork(before, in_parent, in_child);
}

}  // namespace chasm::system
