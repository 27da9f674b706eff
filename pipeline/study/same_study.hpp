#pragma once

// Whether a run continues the study in its folder. Settings may change, files may be corrected or
// moved, and cases may be added or some removed. Anything else is another study.

#include "pipeline/study/study.hpp"

namespace chasm::pipeline {

/// Those that the settings have a use for.
std::vector<CaseFile> files_read(const Config& config, const Case& subject);

/// Throws Error if it cannot be read.
InputFile input_of(const CaseFile& file);

/// Throws UsageError where results of another study would be replaced.
void require_same_study(const Config& config, const Request& request);

/// Throws UsageError where a result would replace one of the study's own inputs.
void require_inputs_elsewhere(const Config& config);

}  // namespace chasm::pipeline
