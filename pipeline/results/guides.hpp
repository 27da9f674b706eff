#pragma once

// The tables that explain a study's other results.

#include "pipeline/results/results.hpp"

namespace chasm::pipeline {

inline constexpr std::array guide_names{"columns.csv", "habitat_counts.csv"};

/// Whether chasm wrote this file of one of those names. Users may have had theirs first.
bool is_own_guide(const std::filesystem::path& path);

/// Warns in place of replacing a user's file.
void write_guide(const std::filesystem::path& path, const std::string& text);

/// columns.csv. `stability` may be null.
std::string column_guide(const Record& record, const std::vector<habitat::TableColumn>& columns,
                         const Json& stability);

/// habitat_counts.csv, as the mean over these models.
std::string count_guide(const std::vector<habitat::SharedModel>& models, const Json& stability,
                        const habitat::Context& context);

/// A study's. Empty unless its count is automatic or `stability` is not null.
std::string count_guide(const Record& record, habitat::Store& store, const Json& stability,
                        const habitat::Context& context);

}  // namespace chasm::pipeline
