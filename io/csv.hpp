#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"

namespace chasm::io {

struct CsvRow {
    /// The line that it starts on, from 1.
    std::int64_t line = 0;
    /// Trimmed, and without the empty cells at the end.
    std::vector<std::string> cells;
};

/// Reads tables as spreadsheets save them: with commas, semicolons, tabs or bars, any line ends,
/// quotes, blank rows, and a title above the header. The text must outlive it.
class CsvReader {
public:
    struct Hints {
        /// The delimiter is the one that gives such a row.
        bool (*is_header)(const CsvRow&);
        /// Allows a short row above the table to be passed over.
        bool (*may_be_title)(const CsvRow&);
    };

    /// Finds the delimiter, and moves to the table's first row.
    explicit CsvReader(std::string_view text, const Hints& hints = {});
    CsvReader(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

    /// False at the end. Throws Error for a quote that is not closed.
    bool next(CsvRow& row);

    char delimiter() const { return delimiter_; }
    /// The number of cells that most of the first rows have.
    std::size_t usual_width() const { return usual_width_; }
    /// The lines of the title rows that were passed over.
    const std::vector<std::int64_t>& skipped_lines() const { return skipped_lines_; }

private:
    static char likely_delimiter(std::string_view text);
    std::string take_cell();
    std::vector<CsvRow> first_rows() const;

    std::string_view rest_;
    char delimiter_ = ',';
    std::int64_t line_ = 1;
    std::size_t usual_width_ = 1;
    std::vector<std::int64_t> skipped_lines_;
};

/// For a row with a cell that holds what look like further rows.
Error stray_quote(const CsvRow& row);

/// Users' column names, with "input_" before those that are taken, as often as it takes.
std::vector<std::string> names_beside(std::set<std::string> taken, std::vector<std::string> names);

/// A cell of users' text for a comma-separated file. Text that a spreadsheet would run as a formula
/// gets a leading apostrophe.
std::string csv_cell(std::string_view text);

}  // namespace chasm::io
