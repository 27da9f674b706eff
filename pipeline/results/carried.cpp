#include "pipeline/results/carried.hpp"

#include <fmt/format.h>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/side_tables.hpp"

namespace chasm::pipeline {
namespace {

std::string carried_row(const std::string& first, const std::vector<std::string>& cells) {
    std::string text = io::csv_cell(first);
    std::ranges::for_each(cells,
                          [&](const std::string& cell) { text += ',' + io::csv_cell(cell); });
    return text + '\n';
}

/// Undoes the apostrophe that keeps a spreadsheet from running a cell.
std::string as_given(const std::string& cell) {
    return cell.starts_with('\'') && io::csv_cell(cell.substr(1)) == io::csv_cell(cell)
               ? cell.substr(1)
               : cell;
}

}  // namespace

void write_carried(const Record& record, const std::filesystem::path& output) {
    const std::filesystem::path path = output / "carried.csv";
    if (record.config.cohort.carried_columns.empty()) {
        if (is_own_file(path)) {
            remove_own_file(path);
        }
        return;
    }
    std::string text = carried_row("id", record.config.cohort.carried_columns);
    for (const CaseStatus& status : record.cases) {
        text += carried_row(status.id, status.carried);
    }
    if (std::filesystem::exists(path) && io::read_bytes(path, 1 << 10) != text) {
        remove_associations(output);
    }
    write_own_text(path, text);
}

void read_carried(Record& record, const std::filesystem::path& output) {
    const std::filesystem::path path = output / "carried.csv";
    const std::size_t columns = record.config.cohort.carried_columns.size();
    const std::string text =
        columns > 0 && std::filesystem::exists(path) ? io::read_text(path, 1 << 10) : "";
    if (text.starts_with(carried_row("id", record.config.cohort.carried_columns))) {
        io::CsvReader reader(text, ',');
        io::CsvRow row;
        for (reader.next(row); reader.next(row);) {
            row.cells.resize(columns + 1);
            std::ranges::transform(row.cells, row.cells.begin(), as_given);
            if (const CaseStatus* found = record.find(row.cells.front())) {
                record.cases[found - record.cases.data()].carried.assign(row.cells.begin() + 1,
                                                                         row.cells.end());
            }
        }
    }
    bool lacks = false;
    for (CaseStatus& status : record.cases) {
        lacks = lacks || (status.carried.size() < columns && status.is_done);
        status.carried.resize(columns);
    }
    if (lacks) {
        say(
            fmt::format("warning: {} is missing or changed, so the cohort table's further columns "
                        "are empty; run the study again to get them",
                        path.string()));
    }
}

}  // namespace chasm::pipeline
