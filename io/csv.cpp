#include "io/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/error.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

/// The most common number of cells among rows that have several; the larger among equals.
std::size_t common_width(const std::vector<CsvRow>& rows) {
    std::map<std::size_t, int> rows_of_width;
    std::pair<int, std::size_t> usual{0, 1};
    for (const CsvRow& row : rows) {
        if (row.cells.size() > 1) {
            usual = std::max(usual, {++rows_of_width[row.cells.size()], row.cells.size()});
        }
    }
    return usual.second;
}

bool is_split(const CsvRow& row) {
    return row.cells.size() > 1;
}

}  // namespace

char CsvReader::likely_delimiter(std::string_view text) {
    char likely = ',';
    std::vector<CsvRow> best;
    for (const char candidate : {'\t', ';', '|'}) {
        std::vector<CsvRow> rows = CsvReader(text, candidate).first_rows();
        const auto split = std::ranges::count_if(rows, is_split);
        if (split > std::ranges::count_if(best, is_split) && 2 * split >= std::ssize(rows)) {
            best = std::move(rows);
            likely = candidate;
        }
    }
    if (best.empty()) {
        return likely;
    }
    // Commas also stand in the titles and numbers of other tables. They win if they split a header
    // that the other mark does not, and all rows below it alike.
    const std::vector<CsvRow> rows = CsvReader(text, ',').first_rows();
    const auto below = std::ranges::lower_bound(rows, std::ranges::find_if(best, is_split)->line,
                                                {}, &CsvRow::line);
    const bool has_header = std::any_of(rows.begin(), below, [&](const CsvRow& row) {
        return is_split(row) && row.cells.size() >= common_width(rows);
    });
    return has_header && std::all_of(below, rows.end(), is_split) &&
                   common_width(rows) >= std::min<std::size_t>(common_width(best), 3)
               ? ','
               : likely;
}

CsvReader::CsvReader(std::string_view text, const Hints& hints) : rest_(text) {
    const std::string opening = lower_case(text.substr(0, 6));
    constexpr std::array candidates{'\t', ';', ',', '|'};
    const auto* with_header = std::ranges::find_if(candidates, [&](char candidate) {
        return hints.is_header != nullptr &&
               std::ranges::any_of(CsvReader(text, candidate).first_rows(), hints.is_header);
    });
    if (opening.size() == 6 && opening.starts_with("sep=") &&
        (opening[5] == '\n' || opening[5] == '\r')) {
        delimiter_ = text[4];
        rest_.remove_prefix(5);
    } else {
        delimiter_ = with_header != candidates.end() ? *with_header : likely_delimiter(text);
    }
    // A title is a row above the table with a single cell, or with under half the usual number.
    const std::vector<CsvRow> rows = first_rows();
    usual_width_ = common_width(rows);
    CsvRow skipped;
    for (const CsvRow& row : rows) {
        const bool is_short = row.cells.size() == 1 || 2 * row.cells.size() < usual_width_;
        if (usual_width_ == 1 || !is_short || hints.may_be_title == nullptr ||
            !hints.may_be_title(row)) {
            break;
        }
        next(skipped);
        skipped_lines_.push_back(skipped.line);
    }
}

std::vector<CsvRow> CsvReader::first_rows() const {
    CsvReader copy = *this;
    std::vector<CsvRow> rows;
    try {
        for (CsvRow row; rows.size() < 40 && copy.next(row);) {
            rows.push_back(row);
        }
    } catch (const Error&) {
        // Perhaps the wrong delimiter. If not, reading reports it.
        return rows;
    }
    return rows;
}

std::string CsvReader::take_cell() {
    std::string cell;
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const std::int64_t opening_line = line_;
    // Each round takes one quoted run; a doubled quote joins two of them.
    for (bool first = true; rest_.starts_with('"'); first = false) {
        const std::size_t closing = rest_.find('"', 1);
        if (closing == std::string_view::npos) {
            throw Error(fmt::format(
                "line {} opens a quote that is never closed; close or remove it", opening_line));
        }
        const std::string_view run = rest_.substr(first ? 1 : 0, first ? closing - 1 : closing);
        line_ += std::ranges::count(run, '\n');
        cell += run;
        rest_.remove_prefix(closing + 1);
    }
    const auto length =
        std::ranges::find_if(rest_,
                             [&](char c) { return c == delimiter_ || c == '\n' || c == '\r'; }) -
        rest_.begin();
    cell += rest_.substr(0, length);
    rest_.remove_prefix(length);
    return std::string(trimmed(cell));
}

bool CsvReader::next(CsvRow& row) {
    row.cells.clear();
    while (row.cells.empty() && !rest_.empty()) {
        row.line = line_;
        row.cells.push_back(take_cell());
        while (rest_.starts_with(delimiter_)) {
            rest_.remove_prefix(1);
            row.cells.push_back(take_cell());
        }
        rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
        ++line_;
        while (!row.cells.empty() && row.cells.back().empty()) {
            row.cells.pop_back();
        }
    }
    return !row.cells.empty();
}

std::vector<std::string> names_beside(std::set<std::string> taken, std::vector<std::string> names) {
    const std::set<std::string> own = taken;
    taken.insert(names.begin(), names.end());
    for (std::string& name : names) {
        if (own.contains(name)) {
            while (!taken.insert(name.insert(0, "input_")).second) {
            }
        }
    }
    return names;
}

Error stray_quote(const CsvRow& row) {
    return Error{
        fmt::format("a quote on line {} runs on over the next rows; remove it, or double it and "
                    "put its cell in quotes",
                    row.line)};
}

std::string csv_cell(std::string_view text) {
    const bool is_number = parse_float(text).has_value();
    std::string cell = !is_number && text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return text.find_first_of(",;\"\n\r\t") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace chasm::io
