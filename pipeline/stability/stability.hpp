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
Stability measure_stability(const Config& config);

}  // namespace chasm::pipeline
