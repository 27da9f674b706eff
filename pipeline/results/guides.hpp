#pragma once

// The tables that explain a study's other results.

#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/results/table_cells.hpp"

namespace chasm::pipeline {

inline constexpr std::array guide_names{"columns.csv", "habitat_counts.csv"};

/// Whether chasm wrote this file of one of those names. Users may have had theirs first.
bool is_own_guide(const std::filesystem::path& path);

/// columns.csv. `carried` and `columns` are the tables' headers, and `stability` may be null.
void write_column_guide(const Record& record, const std::filesystem::path& output,
                        const std::vector<std::string>& carried,
                        const std::vector<std::string>& columns, const Json& stability);

/// habitat_counts.csv, if the count is automatic or `stability` is not null.
void write_count_guide(const Record& record, const std::filesystem::path& output,
                       const Json& stability, int threads);

/// What each count of habitats would make of a model's map, or of its survey.
std::vector<clustering::CountEvidence> count_evidence(const StoredModel& stored,
                                                      const habitat::Context& context);

/// The text of one model's habitat_counts.csv.
std::string count_guide(const StoredModel& model, const habitat::Context& context);

}  // namespace chasm::pipeline
