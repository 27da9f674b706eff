#include "pipeline/study/planner.hpp"

#include <fmt/format.h>

#include "pipeline/artifacts/examine.hpp"

namespace chasm::pipeline {

bool Planner::update(Stage stage, const std::filesystem::path& folder, const Provenance& provenance,
                     const std::function<void()>& make) {
    const std::filesystem::path path = Run::artifact_path(folder, provenance.kind);
    const std::string name = run_.job_name(stage, folder);
    std::string reason;
    run_.clock.time_stage(stage, [&] {
        check_interrupt();
        reason = run_.clock.time_io([&] { return why_stale(path, provenance); });
        reason = reason.empty() && forces(stage) ? "--force was given" : reason;
        if (dry()) {
            fmt::print("{}: {}\n", name,
                       reason.empty() ? "up to date" : "would run, because " + reason);
        } else if (reason.empty()) {
            say(name + ": up to date");
        } else {
            if (std::filesystem::exists(path)) {
                say(fmt::format("{}: running again, because {}", name, reason));
            }
            make();
        }
    });
    return !reason.empty();
}

Provenance Planner::require(const std::filesystem::path& folder, Kind kind,
                            const std::string& inputs) const {
    const std::filesystem::path path = Run::artifact_path(folder, kind);
    if (std::filesystem::exists(path)) {
        require_intact(path);
    }
    const ArtifactReader artifact(path, kind);
    Provenance wanted =
        run_.provenance(kind, inputs.empty() ? artifact.provenance().inputs : inputs);
    if (const std::string key = changed_key(artifact.provenance().settings, wanted.settings);
        !key.empty()) {
        throw Error(fmt::format(R"({} was made with another "{}"; restore that setting, or {})",
                                path.string(), key, artifact.remedy()));
    }
    if (artifact.fingerprint() != wanted.fingerprint()) {
        throw Error(
            fmt::format("{} was made from other cases, from an earlier stage's older result, or by "
                        "another version; {}",
                        path.string(), artifact.remedy()));
    }
    return wanted;
}

}  // namespace chasm::pipeline
