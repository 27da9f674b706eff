#include <fmt/format.h>

#include <set>
#include <sstream>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/results.hpp"

namespace chasm::pipeline {
namespace {

std::string row_text(Cells keys, const std::vector<std::string>& carried, const Cells& values) {
    for (const std::string& cell : carried) {
        keys.emplace_back("", cell);
    }
    keys.insert(keys.end(), values.begin(), values.end());
    std::string text;
    for (const auto& [name, value] : keys) {
        text += &name == &keys.front().first ? "" : ",";
        if (value.is_number() ? std::isfinite(value.get<double>()) : !value.is_null()) {
            text += value.is_string() ? io::csv_cell(value.get<std::string>()) : value.dump();
        }
    }
    return text + '\n';
}

struct TableHeader {
    /// As the header has them.
    std::vector<std::string> carried;
    std::vector<std::string> columns;

    TableHeader(const std::vector<std::string>& given, std::vector<std::string> ours)
        : columns(std::move(ours)) {
        std::set<std::string> taken(columns.begin(), columns.end());
        taken.insert({"lesion", "accepted"});
        carried = io::names_beside(taken, given);
    }

    std::string text(std::string keys) const {
        for (const std::vector<std::string>* names : {&carried, &columns}) {
            std::ranges::for_each(
                *names, [&](const std::string& name) { keys += ',' + io::csv_cell(name); });
        }
        return keys + '\n';
    }
};

/// The case's row and its lesions' rows, each with the names of their columns if asked.
Json rows_of_case(const Record& record, const TableShape& shape,
                  const std::filesystem::path& folder, bool named) {
    const std::string id = folder.filename().string();
    Json rows{{"case", ""}, {"lesions", ""}};
    const auto add = [&](const std::string& table, const Cells& keys, const Cells& cells) {
        for (const auto& cell : named&& rows[table] == "" ? cells : Cells{}) {
            rows[table + " columns"].push_back(cell.first);
        }
        rows[table].get_ref<std::string&>() += row_text(keys, record.cases.at(id).carried, cells);
    };
    int number = 0;
    Cells whole = case_cells(folder, shape, [&](const Cells& cells) {
        add("lesions", {{"id", id}, {"lesion", ++number}}, cells);
    });
    whole.emplace_back("accepted", accepted_in(record.cases.at(id).warnings));
    add("case", {{"id", id}}, whole);
    return rows;
}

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

/// Returns the header of habitats.csv.
TableHeader fill_tables(const Record& record, const std::filesystem::path& output,
                        const Share& machine, std::ostream& case_rows, std::ostream& lesion_rows) {
    const TableShape shape(record);
    const std::vector<std::string> ids = record.labelled_ids();
    TableHeader header({}, {});
    const auto work = [&](std::size_t index) {
        std::string bytes;
        Json::to_msgpack(rows_of_case(record, shape, output / "cases" / ids[index], index == 0),
                         bytes);
        return bytes;
    };
    map_cases(machine, {ids.size(), 8}, work, [&](std::size_t index, const std::string& bytes) {
        const Json rows = Json::from_msgpack(bytes);
        if (index == 0) {
            header = {record.carried_columns, rows["case columns"]};
            case_rows << header.text("id");
            lesion_rows
                << TableHeader(record.carried_columns, rows["lesions columns"]).text("id,lesion");
        }
        case_rows << rows["case"].get_ref<const std::string&>();
        lesion_rows << rows["lesions"].get_ref<const std::string&>();
    });
    return header;
}

}  // namespace

void write_tables(const Record& record, const std::filesystem::path& output, const Share& machine) {
    io::StreamedFile cases(output / "habitats.csv");
    io::StreamedFile lesions(output / "lesions.csv");
    const TableHeader written = fill_tables(record, output, machine, cases.stream, lesions.stream);
    const Json stability = current_stability(record, output);
    write_column_guide(record, output, written.carried, written.columns, stability);
    write_count_guide(record, output, stability, machine.threads);
    replace_own_file(output / "habitats.csv", [&] { cases.commit(); });
    replace_own_file(output / "lesions.csv", [&] { lesions.commit(); });
}

std::set<std::string> differing_tables(const Record& record, const std::filesystem::path& output) {
    std::ostringstream cases;
    std::ostringstream lesions;
    fill_tables(record, output, {}, cases, lesions);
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
