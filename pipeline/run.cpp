#include "pipeline/run.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "core/version.hpp"
#include "habitat/features.hpp"
#include "habitat/fit.hpp"
#include "habitat/prepare.hpp"

namespace chasm::pipeline {

Provenance provenance_of(Kind kind, const Config& config, const std::string& inputs) {
    const std::vector<habitat::Column> columns = habitat::columns_of(config.method);
    return {kind, settings_for(kind, config.resolved, config.backend == Backend::reference), inputs,
            kind <= Kind::features
                ? habitat::family_revisions(columns) + habitat::prepare_revisions(config.method) +
                      correction_revisions(config)
                : (kind == Kind::som ? habitat::map_revisions(config.method, columns.size()) : "")};
}

Run::Run(const Config& settings)
    : config(settings),
      machine(choose_machine(config.backend, config.threads, config.devices.front(),
                             config.memory_mb)) {
    record.version = version;
    record.described = config.describes;
    record.config = config.resolved;
    // Folders and files are often named after patients.
    record.config.erase("cases");
    record.ids_from_files = config.cohort.ids_from_files;
    record.carried_columns = config.cohort.carried_columns;
    record.circumstances = {{"started", fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))},
                            {"threads", machine.execution.threads},
                            {"memory_mb", machine.memory_bytes >> 20}};
    announce(machine);
    if (machine.offer) {
        machine.offer->on_opening = [this](const GpuContext* card, const std::string& cause) {
            announce(card != nullptr ? Machine{card->execution(), card->card().name, ""}
                                     : Machine{machine.execution, machine.hardware, cause});
        };
    }
}

void Run::announce(const Machine& now) {
    record.circumstances["backend"] = name_of(now.execution.backend);
    record.circumstances["hardware"] = now.hardware;
    if (!now.why_no_gpu.empty()) {
        record.circumstances["why_no_gpu"] = now.why_no_gpu;
    }
    say("back end: " + now.description());
}

std::vector<CaseFile> Run::named_files(const Case* subject) const {
    std::vector<CaseFile> files = subject != nullptr ? files_of(*subject) : std::vector<CaseFile>{};
    files.push_back({"a file of the results", config.output, ""});
    return files;
}

Listener Run::listener(const Case* subject, Job* job) {
    return Listener(
        [this, subject](const std::string& text) {
            record.warn(subject != nullptr ? subject->id : "", text, named_files(subject));
        },
        job);
}

}  // namespace chasm::pipeline
