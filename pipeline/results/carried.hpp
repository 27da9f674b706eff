#pragma once

// carried.csv: the cohort table's further columns, from which the tables can be written again. They
// may identify a patient, so no other file but the tables has them.

#include "pipeline/record.hpp"

namespace chasm::pipeline {

void write_carried(const Record& record, const std::filesystem::path& output);

/// Gives each case its cells. They are empty, with a warning, where the file lacks them.
void read_carried(Record& record, const std::filesystem::path& output);

}  // namespace chasm::pipeline
