#pragma once

#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/record.hpp"
#include "pipeline/study/failures.hpp"

namespace chasm::pipeline {

Provenance provenance_of(Kind kind, const Config& config, const std::string& inputs);

/// What the stages of one run share.
class Run {
public:
    /// The config must outlive it.
    explicit Run(const Config& settings);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;

    const Config& config;
    /// A worker has its own share.
    Machine machine;
    StageClock clock;
    Record record;
    RepeatedFailures failures;
    /// Whether features that are computed on a card stay there for later stages.
    bool keeps_features = false;
    /// Those features, by their case's id and the fingerprint of its features.h5, until it is
    /// labelled.
    std::map<std::pair<std::string, std::string>, gpu::SharedRows> card_rows;

    /// `folder` is case_folder(), or the output for a cohort's map and model.
    static std::filesystem::path artifact_path(const std::filesystem::path& folder, Kind kind) {
        return folder / (kind_name(kind) + ".h5");
    }
    std::filesystem::path case_folder(const Case& subject) const {
        return config.output / "cases" / subject.id;
    }
    /// Such as "som", or "som p01" in a case's folder.
    std::string job_name(Stage stage, const std::filesystem::path& folder) const {
        return stage_name(stage) +
               (folder == config.output ? "" : " " + folder.filename().string());
    }
    Provenance provenance(Kind kind, const std::string& inputs) const {
        return provenance_of(kind, config, inputs);
    }

    /// For shareable(): those that a message may name. `subject` may be null.
    std::vector<CaseFile> named_files(const Case* subject) const;

    /// For the warnings of a case, or with null for those of the study.
    Listener listener(const Case* subject, Job* job = nullptr);

private:
    void announce(const Machine& now);
};

}  // namespace chasm::pipeline
