#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

struct Request {
    StageRange stages;
    /// The ids of the cases to do their own work for; empty for the whole study.
    std::vector<std::string> cases = {};
    /// Redoes the stages from this one on, even where their results are current.
    std::optional<Stage> force = std::nullopt;
    /// Prints what would run and why, and writes nothing.
    bool dry_run = false;
    /// A trained model to label with; empty to train one.
    std::filesystem::path model = {};
};

struct Outcome {
    Record record;
    /// Empty unless cases failed.
    std::string failure;
};

/// Throws UsageError for bad cases, and for a request that does not fit the study.
void check_request(const Config& config, const Request& request);

/// Under the lock of the output folder; see output_folder.hpp.
void claim_output(const Config& config, const Request& request);

/// Runs the stages whose results are not current. A case that fails does not stop the others' own
/// work. The whole study also writes run.json, however it ends.
Outcome run_study(const Config& config, const Request& request);

}  // namespace chasm::pipeline
