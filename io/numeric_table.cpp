#include "io/numeric_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <regex>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/hdf5.hpp"
#include "io/table_text.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

/// Reads the numbers of one file, which must agree on their decimal mark.
class NumberReader {
public:
    explicit NumberReader(char delimiter) : delimiter_(delimiter) {}

    static std::optional<double> parse(std::string cell) {
        if (cell.starts_with("\xe2\x88\x92")) {
            cell.replace(0, 3, "-");
        } else if (cell.starts_with('+')) {
            cell.erase(0, 1);
        }
        std::ranges::replace(cell, ',', '.');
        return parse_float(cell);
    }

    double operator()(const std::string& cell) {
        const std::optional<double> value = parse(cell);
        if (!value || !(std::abs(*value) <= std::numeric_limits<float>::max())) {
            throw Error(cell.empty() ? "the cell is empty; fill it in or remove the row"
                                     : fmt::format("\"{}\" is not a plain finite number; correct "
                                                   "it, or name the column with --id",
                                                   cell));
        }
        if (const std::size_t at = cell.find_first_of(".,"); at != std::string::npos) {
            if (mark_ != 0 && mark_ != cell[at]) {
                throw Error(
                    fmt::format("\"{}\" differs from earlier numbers in its decimal mark; use one "
                                "mark and no thousands separators",
                                cell));
            }
            mark_ = cell[at];
            // Where commas delimit, a point is the usual mark; where semicolons do, a comma is.
            const bool unusual = mark_ == ',' ? delimiter_ != ';' : delimiter_ == ';';
            const bool could_group =
                cell.size() - at == 4 && std::abs(*value) >= 1 && std::abs(*value) < 1000;
            mark_is_certain_ = mark_is_certain_ || !unusual || !could_group;
            example_ = cell;
        }
        return *value;
    }

    void check_unambiguous() const {
        if (mark_ != 0 && !mark_is_certain_) {
            throw Error(fmt::format(
                "in numbers such as \"{}\" the mark could group thousands or start decimals; "
                "save the table with commas between cells and decimal points",
                example_));
        }
    }

private:
    char delimiter_;
    char mark_ = 0;
    bool mark_is_certain_ = false;
    std::string example_;
};

/// Finds columns whose differences are lost in single precision.
class Ranges {
public:
    explicit Ranges(std::size_t columns) : columns_(columns) {}

    void append(double value, NumericTable& table) {
        auto& [low, high, error] = columns_[table.values.size() % columns_.size()];
        low = std::min(low, value);
        high = std::max(high, value);
        error =
            std::max(error, std::abs(value - table.values.emplace_back(static_cast<float>(value))));
    }

    void note_losses(NumericTable& table) const {
        for (std::size_t column = 0; column < columns_.size(); ++column) {
            if (const auto [low, high, error] = columns_[column];
                low < high && error > (high - low) / 1000) {
                table.notes.push_back(
                    fmt::format("the column \"{}\" varies only in digits that single precision "
                                "drops; subtract {} from it",
                                table.feature_names[column], low));
            }
        }
    }

private:
    struct Column {
        double low = INFINITY;
        double high = -INFINITY;
        double error = 0;
    };
    std::vector<Column> columns_;
};

bool is_missing(const std::string& cell) {
    return std::ranges::count(std::array{"", "na", "n/a", "#n/a", "null", "none", "-", "?"},
                              lower_case(cell)) > 0;
}

std::vector<std::string> numbered_names(std::size_t count) {
    std::vector<std::string> names(count);
    for (std::size_t column = 0; column < count; ++column) {
        names[column] = std::to_string(column + 1);
    }
    return names;
}

/// Such as "ID", "PatientID" or "case_no", but not "lipid".
bool names_an_id(const std::string& name) {
    static const std::regex form(
        R"((pat|patient|subject|participant|case|sample|study|record|row|lesion)[ _.-]?(id|no|nr|number)?|)"
        R"([pu]?id|mrn|accession[ _.-]?(no|nr|number)?|index|unnamed: 0|[a-z]+[ _.-]id|id[ _.-][a-z]+)");
    return name.size() < 64 && std::regex_match(lower_case(name), form);
}

/// Names the table's id and feature columns, and marks the id columns.
std::vector<bool> sort_columns(const std::vector<std::string>& names,
                               const std::vector<std::string>& id_columns, NumericTable& table) {
    std::vector<bool> is_id(names.size());
    for (const std::string& wanted : id_columns) {
        std::size_t column = 0;
        while (column < names.size() && lower_case(names[column]) != lower_case(wanted)) {
            ++column;
        }
        if (column == names.size()) {
            throw UsageError(fmt::format("there is no column \"{}\" for --id; the columns are {}",
                                         wanted, fmt::join(names, ", ")));
        }
        is_id[column] = true;
    }
    for (std::size_t column = 0; column < names.size(); ++column) {
        if (!is_id[column] && names_an_id(names[column])) {
            is_id[column] = true;
            table.notes.push_back(
                fmt::format("its column {} is passed through as an id; to train on it, rename it",
                            in_quotes(names[column])));
        }
        (is_id[column] ? table.id_names : table.feature_names).push_back(names[column]);
    }
    if (table.feature_names.empty()) {
        throw Error("no column is left to train on; name fewer with --id");
    }
    return is_id;
}

/// Tells the rows of totals and means from the samples above them.
class SummaryRows {
public:
    explicit SummaryRows(const std::vector<bool>& is_id) : is_id_(is_id), sums_(is_id.size()) {}

    /// Whether a cell that is no number is one of these words, as in "Total:".
    static bool is_named(const CsvRow& row, std::initializer_list<const char*> words) {
        return std::ranges::any_of(row.cells, [&](const std::string& cell) {
            return std::ranges::count(words, lower_case(cell.substr(0, cell.find(':')))) > 0;
        });
    }
    static bool is_total(const CsvRow& row) {
        return is_named(row,
                        {"total", "totals", "grand total", "subtotal", "sum", "gesamt", "summe"});
    }

    /// "SD" may also be a patient's stable disease, so only a total or a true mean begins them.
    bool begin_at(const CsvRow& row) const {
        const bool sums_vary = std::ranges::count(sums_, 0.0) < std::ssize(sums_) - 1;
        return rows_ > 0 &&
               (is_total(row) || (rows_ >= 3 && sums_vary && holds_sums(row, 1, 1e-4)) ||
                (is_named(row, {"mean", "average"}) && holds_sums(row, rows_, 0.05)));
    }
    static bool go_on_at(const CsvRow& row) {
        return is_total(row) || is_named(row, {"mean", "average", "median", "sd", "std", "min",
                                               "max", "n", "count"});
    }

    void add(const CsvRow& row) {
        ++rows_;
        for (std::size_t column = 0; column < sums_.size(); ++column) {
            sums_[column] +=
                is_id_[column] ? 0 : NumberReader::parse(row.cells[column]).value_or(0);
        }
    }

private:
    bool holds_sums(const CsvRow& row, double divisor, double tolerance) const {
        for (std::size_t column = 0; column < sums_.size(); ++column) {
            const double value = NumberReader::parse(row.cells[column]).value_or(NAN);
            if (!is_id_[column] &&
                !(std::abs(value - sums_[column] / divisor) <= tolerance * std::abs(value))) {
                return false;
            }
        }
        return true;
    }

    const std::vector<bool>& is_id_;
    std::vector<double> sums_;
    double rows_ = 0;
};

/// Spreadsheets end a table with totals or means. Returns the line where those begin, and notes it.
std::int64_t first_summary_line(CsvReader reader, const std::vector<bool>& is_id,
                                NumericTable& table) {
    std::int64_t first = INT64_MAX;
    std::int64_t first_total = INT64_MAX;
    SummaryRows summary(is_id);
    for (CsvRow row; reader.next(row); summary.add(row)) {
        row.cells.resize(is_id.size());
        for (const std::string& cell : row.cells) {
            if (cell.find_first_of("\r\n") != std::string::npos &&
                std::ranges::count(cell, reader.delimiter()) + 1 >= std::ssize(is_id)) {
                throw stray_quote(row);
            }
        }
        if (first == INT64_MAX || !SummaryRows::go_on_at(row)) {
            first = summary.begin_at(row) ? row.line : INT64_MAX;
        }
        first_total = std::min(first_total, SummaryRows::is_total(row) ? row.line : INT64_MAX);
    }
    if (first_total < first) {
        table.notes.push_back(
            fmt::format("line {} is named as a total, but stands among the samples and is one; if "
                        "it should not be, remove it",
                        first_total));
    }
    if (first < INT64_MAX) {
        table.notes.push_back(fmt::format(
            "from line {} on it holds a total or mean, which is no sample and is skipped", first));
    }
    return first;
}

std::string choose_dataset(const Hdf5File& file, const std::string& wanted) {
    std::vector<std::string> tables = file.datasets();
    std::erase_if(tables, [&](const std::string& name) { return file.shape(name).size() != 2; });
    std::string name = wanted.empty() ? "/features" : wanted;
    name = name.starts_with('/') ? name : fmt::format("/{}", name);
    if (std::ranges::count(tables, name) == 1) {
        return name;
    }
    if (wanted.empty() && tables.size() == 1) {
        return tables.front();
    }
    throw Error(fmt::format("choose a two-dimensional dataset with --dataset; it has [{}]",
                            fmt::join(tables, ", ")));
}

NumericTable read_hdf5_table(const Hdf5File& file, const std::vector<std::string>& id_columns,
                             const std::string& wanted) {
    const std::string dataset = choose_dataset(file, wanted);
    const std::size_t columns = file.shape(dataset)[1];
    std::vector<std::string> names;
    if (dataset == "/features" && file.has("/feature_names")) {
        names = file.read_texts("/feature_names");
    }
    names = names.size() == columns ? names : numbered_names(columns);
    NumericTable table;
    const std::vector<bool> is_id = sort_columns(names, id_columns, table);
    const std::vector<double> values = file.read<double>(dataset);
    const std::vector<std::int64_t> whole =
        table.id_names.empty() ? std::vector<std::int64_t>{} : file.read<std::int64_t>(dataset);
    Ranges ranges(table.feature_names.size());
    for (std::size_t at = 0; at < values.size(); ++at) {
        if (is_id[at % columns]) {
            // Whole ids above 2^53 would lose digits as doubles.
            table.ids.push_back(static_cast<double>(whole[at]) == values[at]
                                    ? std::to_string(whole[at])
                                    : fmt::format("{}", values[at]));
        } else if (std::abs(values[at]) <= std::numeric_limits<float>::max()) {
            ranges.append(values[at], table);
        } else {
            throw Error(
                fmt::format("{}, row {} (from 0), column \"{}\": {} is not a finite number; "
                            "correct it or remove the row",
                            dataset, at / columns, names[at % columns], values[at]));
        }
    }
    ranges.note_losses(table);
    return table;
}

}  // namespace

NumericTable parse_numeric_table(std::string_view text,
                                 const std::vector<std::string>& id_columns) {
    // A title has no number in its first cell; a sample with gaps does.
    CsvReader reader(
        text, {nullptr, [](const CsvRow& row) { return !NumberReader::parse(row.cells.front()); }});
    NumericTable table;
    CsvRow row;
    if (!reader.next(row)) {
        throw Error("the table is empty; it needs a row for each sample");
    }
    if (!reader.skipped_lines().empty()) {
        table.notes.push_back(fmt::format("line {} taken for a title and skipped",
                                          fmt::join(reader.skipped_lines(), ", ")));
    }
    row.cells.resize(std::max(row.cells.size(), reader.usual_width()));
    std::vector<std::string> names = numbered_names(row.cells.size());
    // Without a header, only id columns, named by their position, hold text.
    bool has_header = false;
    for (std::size_t column = 0; column < names.size(); ++column) {
        has_header = has_header ||
                     (!is_missing(row.cells[column]) && !NumberReader::parse(row.cells[column]) &&
                      std::ranges::count(id_columns, names[column]) == 0);
    }
    if (has_header) {
        std::ranges::transform(row.cells, names, names.begin(),
                               [](const std::string& cell, const std::string& number) {
                                   return cell.empty() ? number : cell;
                               });
    } else {
        table.notes.push_back(fmt::format(
            "line {} holds numbers, so it is read as a sample, not as a header", row.line));
    }
    std::vector<std::string> passed_through = id_columns;
    if (has_header && row.cells.front().empty()) {
        passed_through.push_back(names.front());
        table.notes.emplace_back(
            "its first column has no name, so it is passed through as an index, as pandas and R "
            "write it");
    }
    const std::vector<bool> is_id = sort_columns(names, passed_through, table);

    Ranges ranges(table.feature_names.size());
    NumberReader read_number(reader.delimiter());
    const std::int64_t summary_line = first_summary_line(reader, is_id, table);
    for (bool more = !has_header || reader.next(row); more && row.line < summary_line;
         more = reader.next(row)) {
        if (row.cells.size() > names.size()) {
            throw Error(fmt::format(
                "line {} has {} cells, but the first row has {}; check its delimiters and quotes",
                row.line, row.cells.size(), names.size()));
        }
        row.cells.resize(names.size());
        for (std::size_t column = 0; column < names.size(); ++column) {
            try {
                if (is_id[column]) {
                    table.ids.push_back(row.cells[column]);
                } else {
                    ranges.append(read_number(row.cells[column]), table);
                }
            } catch (const Error& error) {
                throw Error(fmt::format("row {} of the file, column {} (\"{}\"): {}", row.line,
                                        column + 1, names[column], error.what()));
            }
        }
    }
    read_number.check_unambiguous();
    ranges.note_losses(table);
    return table;
}

NumericTable read_numeric_table(const std::filesystem::path& path,
                                const std::vector<std::string>& id_columns,
                                const std::string& dataset, const std::string& encoding) {
    check_readable(path);
    NumericTable table;
    if (is_hdf5_file(path)) {
        const Hdf5File file = Hdf5File::open(path);
        table =
            in_context(path.string(), [&] { return read_hdf5_table(file, id_columns, dataset); });
    } else if (dataset.empty()) {
        const std::string text = read_table_text(path, encoding, 64 << 10);
        table = in_context(path.string(), [&] { return parse_numeric_table(text, id_columns); });
    } else {
        throw UsageError(fmt::format("{} is not an HDF5 file; leave --dataset out", path.string()));
    }
    if (table.values.empty()) {
        throw Error(
            fmt::format("{} has no rows of numbers; it needs one for each sample", path.string()));
    }
    return table;
}

}  // namespace chasm::io
