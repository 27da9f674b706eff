#include "pipeline/machine.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "gpu/context.hpp"
#include "pipeline/control_groups.hpp"
#include "verify/self_check.hpp"

namespace chasm::pipeline {
namespace {

std::int64_t usable_memory() {
    std::int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    std::ifstream info("/proc/meminfo");
    for (std::string word; info >> word;) {
        if (std::int64_t kilobytes = 0; word == "MemAvailable:" && info >> kilobytes) {
            bytes = kilobytes << 10;
        }
    }
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
        bytes = static_cast<std::int64_t>(std::min<rlim_t>(bytes, limit.rlim_cur));
    }
    return std::min(bytes, ControlGroups().memory_bytes());
}

}  // namespace

std::string Machine::description() const {
    if (execution.backend == Backend::reference) {
        return "reference";
    }
    if (execution.backend == Backend::cuda) {
        return fmt::format("cuda on GPU {} ({})", execution.device, hardware);
    }
    return fmt::format(
        "cpu ({}, {} thread{}){}{}", hardware, execution.threads, execution.threads == 1 ? "" : "s",
        why_no_gpu.empty() ? "" : "; no GPU, because ", why_no_gpu.substr(0, why_no_gpu.find(';')));
}

Machine choose_machine(std::optional<Backend> backend, int threads, int device,
                       std::optional<std::int64_t> memory_mb) {
    Machine machine{
        {backend.value_or(Backend::cuda),
         threads > 0 ? threads : std::min(available_threads(), ControlGroups().cores()), device},
        active_simd_target(),
        "",
        memory_mb ? *memory_mb << 20 : usable_memory() / 2};
    if (machine.execution.backend != Backend::cuda) {
        return machine;
    }
    try {
        auto gpu = std::make_shared<const GpuContext>(device);
        verify::check_same_bits_as_cpu(gpu->execution(machine.execution.threads));
        machine.execution.gpu = gpu.get();
        machine.hardware = gpu->card().name;
        machine.gpu = std::move(gpu);
    } catch (const Error& error) {
        if (backend) {
            throw Error(fmt::format("the cuda back end cannot be used: {}", error.what()));
        }
        machine.execution.backend = Backend::cpu;
        machine.why_no_gpu = error.what();
    }
    return machine;
}

}  // namespace chasm::pipeline
