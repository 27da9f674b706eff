#include "system/machine.hpp"

#include <windows.h>

#include <psapi.h>

#include <algorithm>
#include <bit>
#include <climits>

namespace chasm::system {

int granted_cores() {
    DWORD_PTR granted = 0;
    DWORD_PTR all = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &granted, &all);
    // With over 64 cores, the masks are empty.
    return granted != 0 ? std::popcount(granted)
                        : std::max<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

int core_quota() {
    return INT_MAX;
}

std::int64_t free_memory() {
    MEMORYSTATUSEX status{};
    status.dwLength = sizeof status;
    GlobalMemoryStatusEx(&status);
    return static_cast<std::int64_t>(status.ullAvailPhys);
}

std::int64_t peak_memory() {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return static_cast<std::int64_t>(counters.PeakWorkingSetSize);
}

// Windows grants large pages only by a privilege, trims its heap by itself, and does not fork.
void prefer_huge_pages(void* /*start*/, std::size_t /*bytes*/) {}
void trim_heap() {}
void around_forks(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

}  // namespace chasm::system
