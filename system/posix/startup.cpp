#include <sched.h>

#include "system/terminal.hpp"

namespace chasm::system {

#ifdef __linux__
namespace {

// Debian's muparser loads OpenMP, which under OMP_PROC_BIND ties the process to one core as it
// starts. This runs before any library does, and start_program() takes the cores back.
cpu_set_t first_cores;
[[gnu::used, gnu::section(".preinit_array")]] void (*const note_cores)() = [] {
    sched_getaffinity(0, sizeof first_cores, &first_cores);
};

}  // namespace

void start_program() {
    sched_setaffinity(0, sizeof first_cores, &first_cores);
}
#else
void start_program() {}
#endif

}  // namespace chasm::system
