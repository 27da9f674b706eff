#include "pipeline/run.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <ctime>
#include <utility>

#include "core/version.hpp"
#include "habitat/features.hpp"

namespace chasm::pipeline {

Run::Run(Config settings)
    : config(std::move(settings)),
      machine(choose_machine(config.backend, config.threads, config.devices.front(),
                             config.memory_mb)) {
    utsname system{};
    uname(&system);
    record.version = version;
    record.config = config.resolved;
    record.carried_columns = config.cohort.carried_columns;
    record.circumstances = {{"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                            {"host", system.nodename},
                            {"working_folder", std::filesystem::current_path().string()},
                            {"backend", name_of(machine.execution.backend)},
                            {"hardware", machine.hardware},
                            {"threads", machine.execution.threads},
                            {"memory_mb", machine.memory_bytes >> 20}};
    if (!machine.why_no_gpu.empty()) {
        record.circumstances["why_no_gpu"] = machine.why_no_gpu;
    }
    say("back end: " + machine.description());
}

Provenance Run::provenance(Kind kind, const std::string& inputs) const {
    return {kind,
            settings_for(kind, config.resolved, machine.execution.backend == Backend::reference),
            inputs,
            kind <= Kind::features ? habitat::family_revisions(habitat::columns_of(config.method))
                                   : ""};
}

Listener Run::listener(const Case* subject, Job* job) {
    return Listener(
        [this, subject](const std::string& text) {
            subject != nullptr ? warn(*subject, text) : warn(text);
        },
        job);
}

void Run::warn(const Case& subject, const std::string& warning) {
    const std::string line = fmt::format("case {}: {}", subject.id, warning);
    status(subject).warnings.push_back(warning);
    warn(line);
}

void Run::warn(const std::string& warning) {
    record.warnings.push_back(warning);
    say("warning: " + warning);
}

}  // namespace chasm::pipeline
