#include <fmt/format.h>

#include <set>
#include <sstream>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

/// Writes rows as they come.
class TableWriter {
public:
    TableWriter(std::ostream& stream, std::vector<std::string> carried)
        : stream_(stream), carried_(std::move(carried)) {}

    void add(Cells keys, const std::vector<std::string>& carried, const Cells& values) {
        if (columns_.empty()) {
            write_header(keys, values);
        }
        for (const std::string& cell : carried) {
            keys.emplace_back("", cell);
        }
        keys.insert(keys.end(), values.begin(), values.end());
        for (const auto& [name, value] : keys) {
            stream_ << (&name == &keys.front().first ? "" : ",");
            if (value.is_number() ? std::isfinite(value.get<double>()) : !value.is_null()) {
                stream_ << (value.is_string() ? io::csv_cell(value.get<std::string>())
                                              : value.dump());
            }
        }
        stream_ << '\n';
    }

    /// As the header has them.
    const std::vector<std::string>& carried() const { return carried_; }
    const std::vector<std::string>& columns() const { return columns_; }

private:
    void write_header(const Cells& keys, const Cells& values) {
        std::set<std::string> ours{"lesion"};
        for (const auto& cell : values) {
            ours.insert(cell.first);
        }
        for (const auto& cell : keys) {
            stream_ << (&cell == keys.data() ? "" : ",") << cell.first;
        }
        carried_ = io::names_beside(ours, carried_);
        for (const std::string& name : carried_) {
            stream_ << ',' << io::csv_cell(name);
        }
        for (const auto& cell : values) {
            stream_ << ',' << io::csv_cell(columns_.emplace_back(cell.first));
        }
        stream_ << '\n';
    }

    std::ostream& stream_;
    std::vector<std::string> carried_;
    std::vector<std::string> columns_;
};

/// Later versions add columns, and so may users.
bool has_same_cells(const std::filesystem::path& path, const std::string& wanted) try {
    const std::string text = io::read_text(path, 1 << 20);
    io::CsvReader stored(text, ',');
    io::CsvReader fresh(wanted, ',');
    io::CsvRow own;
    io::CsvRow other;
    if (!stored.next(own) || !fresh.next(other) || own.cells.front() != "id") {
        return false;
    }
    std::vector<std::pair<std::size_t, std::size_t>> shared;
    for (std::size_t column = 0; column < own.cells.size(); ++column) {
        if (const auto found = std::ranges::find(other.cells, own.cells[column]);
            found != other.cells.end()) {
            shared.emplace_back(column, found - other.cells.begin());
        }
    }
    const std::size_t width = std::max(own.cells.size(), other.cells.size());
    while (fresh.next(other)) {
        stored.next(own);
        own.cells.resize(width);
        other.cells.resize(width);
        if (std::ranges::any_of(shared, [&](const auto& pair) {
                return own.cells[pair.first] != other.cells[pair.second];
            })) {
            return false;
        }
    }
    return !stored.next(own);
} catch (const Error&) {
    return false;
}

/// Returns the writer of habitats.csv.
TableWriter fill_tables(const Record& record, const std::filesystem::path& output,
                        std::ostream& case_rows, std::ostream& lesion_rows) {
    const TableShape shape(record);
    TableWriter cases(case_rows, record.carried_columns);
    TableWriter lesions(lesion_rows, record.carried_columns);
    for (const std::string& id : record.labelled_ids()) {
        check_interrupt();
        const std::vector<std::string>& carried = record.cases.at(id).carried;
        int number = 0;
        cases.add({{"id", id}}, carried,
                  case_cells(output / "cases" / id, shape, [&](const Cells& cells) {
                      lesions.add({{"id", id}, {"lesion", ++number}}, carried, cells);
                  }));
    }
    return cases;
}

}  // namespace

void write_tables(const Record& record, const std::filesystem::path& output) {
    io::StreamedFile cases(output / "habitats.csv");
    io::StreamedFile lesions(output / "lesions.csv");
    const TableWriter written = fill_tables(record, output, cases.stream, lesions.stream);
    const Json stability = current_stability(record, output);
    write_column_guide(record, output, written.carried(), written.columns(), stability);
    write_count_guide(record, output, stability);
    cases.commit();
    lesions.commit();
}

std::set<std::string> differing_tables(const Record& record, const std::filesystem::path& output) {
    std::ostringstream cases;
    std::ostringstream lesions;
    fill_tables(record, output, cases, lesions);
    std::set<std::string> names;
    for (const auto& [name, rows] :
         {std::pair{"habitats.csv", &cases}, {"lesions.csv", &lesions}}) {
        if (!has_same_cells(output / name, rows->str())) {
            names.emplace(name);
        }
    }
    return names;
}

}  // namespace chasm::pipeline
