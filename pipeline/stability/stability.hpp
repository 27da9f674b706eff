#pragma once

#include "pipeline/study/study.hpp"

namespace chasm::pipeline {

struct Stability {
    /// The content of summary.json.
    Json summary;
    /// Empty unless cases failed.
    std::string failure;
};

/// Brings the study up to date, repeats it with each kind of perturbation, and writes stability/.
/// With a model, the study and its repeats apply that, and train none.
Stability measure_stability(const Config& config, const std::filesystem::path& model);

/// What the figures of a summary allow, in plain sentences.
std::vector<std::string> verdict_of(const Json& summary);

}  // namespace chasm::pipeline
