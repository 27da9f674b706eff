#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace chasm::io {

struct NumericTable {
    std::vector<std::string> feature_names;
    /// Finite, a row for each sample.
    std::vector<float> values;
    std::vector<std::string> id_names;
    /// A row of `id_names.size()` texts for each sample.
    std::vector<std::string> ids;
    /// What the user should know about how the file was read.
    std::vector<std::string> notes;
};

/// Every column but `id_columns`, and those named like ids, must hold numbers. A first row of
/// numbers is data, and the columns are then named by their position from 1. Throws Error with the
/// line and column of a bad cell.
NumericTable parse_numeric_table(std::string_view text, const std::vector<std::string>& id_columns);

/// Reads what read_table_text() does, or a two-dimensional HDF5 dataset: `dataset`, else /features,
/// else the file's only one.
NumericTable read_numeric_table(const std::filesystem::path& path,
                                const std::vector<std::string>& id_columns,
                                const std::string& dataset, const std::string& encoding = "");

}  // namespace chasm::io
