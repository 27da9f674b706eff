#pragma once

// Finds the row of a cohort table that names its columns, and refuses names that would mislead.

#include <algorithm>
#include <string>
#include <vector>

#include "io/csv.hpp"

namespace chasm::pipeline {

struct CohortHeader {
    std::vector<std::string> written;
    /// In lower case.
    std::vector<std::string> names;

    bool has(const std::string& name) const { return std::ranges::count(names, name) > 0; }
};

bool is_header(const io::CsvRow& row);

/// A title may precede it. The reader is left at the row after it.
CohortHeader find_header(io::CsvReader& reader);

}  // namespace chasm::pipeline
