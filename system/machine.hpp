#pragma once

// All that differs between operating systems is declared in this folder, and defined in posix/
// or windows/.

#include <cstddef>
#include <cstdint>

namespace chasm::system {

/// Those that this process may run on.
int granted_cores();

/// The CPU quota of a container or a job, rounded up.
int core_quota();

/// What this process could still take, within the limits of a container or a job.
std::int64_t free_memory();

std::int64_t peak_memory();

/// Only a hint.
void prefer_huge_pages(void* start, std::size_t bytes);

/// Gives the holes in the heap back to the system.
void trim_heap();

/// Python's multiprocessing forks. Any of them may be null.
void around_forks(void (*before)(), void (*in_parent)(), void (*in_child)());

}  // namespace chasm::system
