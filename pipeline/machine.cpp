#include "pipeline/machine.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <fmt/ranges.h>
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/simd.hpp"
#include "gpu/context.hpp"
#include "system/machine.hpp"
#include "verify/checked_card.hpp"

namespace chasm::pipeline {
namespace {

std::int64_t usable_memory() {
    std::int64_t bytes = system::free_memory();
    // Not every cluster enforces these with a control group.
    const auto number_in = [](const char* variable) {
        const char* text = std::getenv(variable);
        return text == nullptr
                   ? 0
                   : std::clamp<std::int64_t>(std::strtoll(text, nullptr, 10), 0, 1 << 24);
    };
    for (const std::int64_t megabytes :
         {number_in("SLURM_MEM_PER_NODE"),
          number_in("SLURM_MEM_PER_CPU") *
              std::min<std::int64_t>(number_in("SLURM_CPUS_ON_NODE"), 4096)}) {
        bytes = megabytes > 0 ? std::min(bytes, megabytes << 20) : bytes;
    }
    return bytes;
}

}  // namespace

Machine::Machine(const Config& config, std::shared_ptr<habitat::Cards> known)
    : execution{config.backend.value_or(Backend::cpu),
                config.threads > 0 ? config.threads
                                   : std::min(available_threads(), system::core_quota())},
      memory_bytes(config.memory_mb ? *config.memory_mb << 20 : usable_memory() / 2),
      devices(config.devices),
      cards(std::move(known)),
      hardware(active_simd_target()) {
    if (!cards && config.backend.value_or(Backend::cuda) == Backend::cuda) {
        cards =
            std::make_shared<habitat::Cards>(devices, [threads = execution.threads](int device) {
                return verify::open_checked_card(device, threads);
            });
        if (config.backend) {
            in_context("the cuda back end cannot be used", [&] { cards->open_all(); });
        }
    }
    if (config.backend == Backend::cuda) {
        execution = cards->execution(0).gpu->execution(execution.threads);
        hardware = execution.gpu->card().name;
    }
}

Machine Machine::host(const Config& config) {
    Config own;
    own.backend = config.backend == Backend::reference ? Backend::reference : Backend::cpu;
    own.threads = config.threads;
    own.memory_mb = config.memory_mb;
    return Machine(own);
}

std::string Machine::description() {
    if (execution.backend != Backend::cpu) {
        return cards ? fmt::format("cuda on GPU {} ({})", fmt::join(devices, ", "), hardware)
                     : "reference";
    }
    std::string text = fmt::format("cpu ({}, {} thread{})", hardware, execution.threads,
                                   execution.threads == 1 ? "" : "s");
    try {
        return cards ? fmt::format("{}, until there is work enough for GPU {} ({})", text,
                                   fmt::join(devices, ", "), gpu::find_card(devices.front()).name)
                     : text;
    } catch (const Error& error) {
        cards.reset();
        why_no_gpu = error.what();
        return text + "; no GPU, because " + why_no_gpu.substr(0, why_no_gpu.find(';'));
    }
}

}  // namespace chasm::pipeline
