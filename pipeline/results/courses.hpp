#pragma once

// The tables of what happens over time: between a patient's visits, and within a dynamic scan.

#include "pipeline/results/results.hpp"

namespace chasm::pipeline {

/// changes.csv; empty without "study.visit".
std::string change_table(const Record& record, habitat::Store& store);

/// curves.csv; empty without a series.
std::string curve_table(const Record& record, habitat::Store& store);

}  // namespace chasm::pipeline
