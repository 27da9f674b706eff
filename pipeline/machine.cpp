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
    std::string text = fmt::format("cpu ({}, {} thread{})", hardware, execution.threads,
                                   execution.threads == 1 ? "" : "s");
    if (!why_no_gpu.empty()) {
        return text + "; no GPU, because " + why_no_gpu.substr(0, why_no_gpu.find(';'));
    }
    return offer ? fmt::format("{}, until there is work enough for GPU {} ({})", text,
                               execution.device, offered_card)
                 : text;
}

Machine choose_machine(std::optional<Backend> backend, int threads, int device,
                       std::optional<std::int64_t> memory_mb) {
    Machine machine{
        {backend.value_or(Backend::cpu),
         threads > 0 ? threads : std::min(available_threads(), ControlGroups().cores()), device},
        active_simd_target(),
        "",
        memory_mb ? *memory_mb << 20 : usable_memory() / 2};
    try {
        if (backend == Backend::cuda) {
            machine.gpu = verify::open_checked_card(device, machine.execution.threads);
            machine.execution.gpu = machine.gpu.get();
            machine.hardware = machine.gpu->card().name;
        } else if (!backend) {
            machine.offered_card = gpu::find_card(device).name;
            machine.offer =
                std::make_shared<verify::DeferredCard>(device, machine.execution.threads);
            machine.execution.offer = machine.offer.get();
        }
    } catch (const Error& error) {
        if (backend) {
            throw Error(fmt::format("the cuda back end cannot be used: {}", error.what()));
        }
        machine.why_no_gpu = error.what();
    }
    return machine;
}

}  // namespace chasm::pipeline
