#pragma once

#include "pipeline/config/config.hpp"

#include <cstdint>
#include <filesystem>

namespace chasm::pipeline {

struct TableRequest {
    std::filesystem::path table;
    std::filesystem::path output;
    std::vector<std::string> id_columns;
    /// For an HDF5 table; may be empty.
    std::string dataset;
    std::vector<Override> overrides;
    /// Replaces the results of a study.
    bool force = false;
};

/// Throws UsageError for a key that has no effect on a table.
Config table_config(const std::vector<Override>& overrides);

/// Runs the SOM and Ward on a table, and writes som.h5, model.h5 and rows.csv. Returns the number
/// of rows in each cluster.
std::vector<std::int64_t> cluster_table(const TableRequest& request);

}  // namespace chasm::pipeline
