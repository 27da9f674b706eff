#pragma once

#include "pipeline/config/config.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

struct Request {
    StageRange stages;
    /// The ids of the cases to do their own work for; empty for the whole study.
    std::vector<std::string> cases = {};
    /// Runs the stages even where their results are current.
    bool force = false;
    /// Prints what would run and why, and writes nothing.
    bool dry_run = false;
};

struct Outcome {
    Record record;
    /// Empty unless cases failed.
    std::string failure;
    bool is_reported = false;
};

/// Settles the config, and runs the stages whose results are not current. A case that fails does
/// not stop the others' own work. The whole study also writes run.json, however it ends. Throws
/// UsageError for bad cases, and for a request that does not fit the study.
Outcome run_study(Config& config, const Request& request);

}  // namespace chasm::pipeline
