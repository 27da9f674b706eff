#pragma once

#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// Sets each case's patient and visit. A patient in both sets, and cases that cannot be put in
/// order, join the cohort's problems.
void number_visits(Cohort& cohort, const Config& config);

}  // namespace chasm::pipeline
