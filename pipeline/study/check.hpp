#pragma once

#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// Reads and preprocesses every case as a run would, and prints each one's problems and warnings,
/// and what the study will need. Writes nothing. Returns the number of cases with problems.
/// With a model, they are new cases for it.
int check_cases(Config& config);

}  // namespace chasm::pipeline
