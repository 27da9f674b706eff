#pragma once

// The report stage. It needs nothing but the record of run.json and the artifacts.

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// Tells whether stability results belong to the present labels.
std::string labels_digest(const Record& record, const std::filesystem::path& output);

/// Writes habitats.csv and lesions.csv.
void write_tables(const Record& record, const std::filesystem::path& output);

/// Writes report.html.
void write_report(const Record& record, const std::filesystem::path& output);

inline void write_results(const Record& record, const std::filesystem::path& output) {
    write_tables(record, output);
    write_report(record, output);
}

/// Checks the artifacts of an earlier run, and writes its tables and report again.
void rewrite_results(const std::filesystem::path& output);

}  // namespace chasm::pipeline
