#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/config/cases.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {
namespace {

struct Header {
    std::vector<std::string> written;
    /// In lower case.
    std::vector<std::string> names;

    bool has(const std::string& name) const { return std::ranges::count(names, name) > 0; }
};

void check_header(const Header& header) {
    std::set<std::string> seen;
    const bool has_mask = header.has("mask");
    for (const std::string& name : header.names) {
        if (!name.empty() && !seen.insert(name).second) {
            throw UsageError(fmt::format("the column \"{}\" appears twice; remove one", name));
        }
        // Ignoring it would silently analyze whole images.
        if (name.find("mask") != std::string::npos && !has_mask) {
            throw UsageError(
                fmt::format(R"(there is a column "{}" but no "mask"; rename it)", name));
        }
    }
}

bool names_an_image(const std::string& cell) {
    const std::string name = io::lower_case(cell);
    return std::ranges::any_of(std::array{".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd",
                                          ".hdr", ".img", ".dcm", ".png", ".tif", ".tiff"},
                               [&](const char* ending) { return name.ends_with(ending); });
}

/// A title may precede it.
Header find_header(io::CsvReader& reader) {
    std::vector<std::string> first;
    io::CsvRow row;
    for (int tries = 0; tries < 10 && reader.next(row) && row.cells.size() <= 10000; ++tries) {
        first = tries == 0 ? row.cells : first;
        Header header{row.cells, row.cells};
        std::ranges::transform(row.cells, header.names.begin(), io::lower_case);
        if (header.has("id")) {
            check_header(header);
            return header;
        }
    }
    throw UsageError(
        fmt::format("it needs a header of up to 10,000 columns, with id and image, and optionally "
                    "mask; its first row is [{:.200}]",
                    fmt::format("{}", fmt::join(first, ", "))));
}

/// Such as 61,5 or 0,125, but also 250,000.
bool is_comma_number(std::string cell) {
    const std::size_t comma = cell.find(',');
    return comma != std::string::npos && io::parse_number(cell.replace(comma, 1, 1, '.'));
}

bool could_group_thousands(const std::string& cell) {
    const std::string_view digits = std::string_view(cell).substr(cell.find_first_not_of("+-"));
    return digits.find(',') + 4 == digits.size() && digits.size() <= 7 && !digits.starts_with('0');
}

/// Such as 03/Jan/2020 or 3/1/2020 9:30 AM.
bool is_written_date(const std::string& cell) {
    return std::isdigit(static_cast<unsigned char>(cell.front())) != 0 &&
           std::ranges::count(cell, '/') == 2 && cell.find('/') <= 4 &&
           cell.rfind('/') - cell.find('/') <= 4 && cell.size() > cell.rfind('/') + 1 &&
           std::isdigit(static_cast<unsigned char>(cell[cell.rfind('/') + 1])) != 0;
}

/// What a column's cells look like.
struct ColumnLook {
    bool image_name = false;
    /// Some cells look like a path, and some that are not empty do not.
    bool path = false;
    bool no_path = false;
    bool existing = false;
    bool letters = false;
    bool digits = false;
    bool point_number = false;
    /// A number whose comma can only be a decimal mark, and a list such as 1,2,3.
    bool decimal_comma = false;
    bool other_comma = false;
    /// A number such as 250,000.
    bool grouped = false;

    void add(const std::string& cell) {
        const bool has_letters = std::ranges::any_of(
            cell, [](unsigned char letter) { return std::isalpha(letter) != 0; });
        image_name = image_name || names_an_image(cell);
        const bool is_path = has_letters && cell.size() > 4 &&
                             cell.find_first_of("/\\") != std::string::npos &&
                             !is_written_date(cell);
        path = path || is_path;
        no_path = no_path || (!is_path && !cell.empty());
        grouped = grouped || (is_comma_number(cell) && could_group_thousands(cell));
        letters = letters || has_letters;
        digits = digits || cell.find_first_of("0123456789") != std::string::npos;
        point_number =
            point_number || (cell.find('.') != std::string::npos && io::parse_number(cell));
        decimal_comma = decimal_comma || (is_comma_number(cell) && !could_group_thousands(cell));
        other_comma = other_comma || (!has_letters && cell.find(',') != std::string::npos &&
                                      !is_comma_number(cell));
    }
};

/// Also refuses too many rows, and a stray quote that has swallowed some.
std::vector<ColumnLook> survey_cells(io::CsvReader reader, const Header& header,
                                     const CohortBuilder& builder) {
    const auto exists = [&](const std::string& cell) {
        std::error_code absent;
        return cell.find_first_not_of("./") != std::string::npos &&
               std::filesystem::exists(builder.locate(cell), absent);
    };
    io::CsvRow row;
    std::size_t rows = 0;
    for (io::CsvReader counter = reader; counter.next(row);) {
        check_case_count(++rows);
    }
    std::vector<ColumnLook> columns(header.names.size());
    while (reader.next(row)) {
        for (std::size_t column = 0; column < std::min(row.cells.size(), columns.size());
             ++column) {
            const std::string& cell = row.cells[column];
            ColumnLook& cells = columns[column];
            cells.add(cell);
            cells.existing =
                cells.existing || (header.names[column].starts_with("image_") && exists(cell));
            std::string lines = cell.find_first_of("\r\n") == std::string::npos ? "" : cell;
            std::erase(lines, '"');
            io::CsvReader inner(lines, reader.delimiter());
            for (io::CsvRow swallowed; inner.next(swallowed);) {
                if (swallowed.cells.size() > 1 &&
                    std::ranges::any_of(swallowed.cells, [&](const std::string& part) {
                        return names_an_image(part) || exists(part);
                    })) {
                    throw io::stray_quote(row);
                }
            }
        }
    }
    return columns;
}

enum class Role : std::uint8_t { ignored, field, channel, carried, carried_decimals };

/// `image_date` is no channel.
std::vector<Role> channel_roles(const Header& header, const std::vector<ColumnLook>& columns,
                                Cohort& cohort) {
    std::vector<Role> roles(columns.size(), Role::carried);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        const ColumnLook& cells = columns[column];
        if (header.names[column].starts_with("image_") &&
            (cells.image_name || (cells.path && !cells.no_path && !header.has("image")) ||
             (cells.existing && (cells.letters || !header.has("image"))))) {
            roles[column] = Role::channel;
        }
    }
    const bool has_images = header.has("image") || std::ranges::count(roles, Role::channel) > 0;
    for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::string& name = header.names[column];
        if (roles[column] == Role::channel && header.has("image")) {
            throw UsageError(fmt::format(
                R"(the column "{}" names a channel, but there is also "image"; rename one of them)",
                name));
        }
        if (roles[column] == Role::channel || !name.starts_with("image_") || header.has("image")) {
            continue;
        }
        if (!has_images) {
            roles[column] = Role::channel;
        } else if (columns[column].letters || !columns[column].digits) {
            cohort.warnings.push_back(fmt::format(
                R"(the column "{}" names no file or folder, so it is carried into the tables and is no channel; if it is one, correct its paths)",
                name));
        }
    }
    return roles;
}

std::vector<Role> roles_of(const Header& header, const std::vector<ColumnLook>& columns,
                           char delimiter, Cohort& cohort) {
    std::vector<Role> roles = channel_roles(header, columns, cohort);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::string& name = header.names[column];
        const auto chosen = std::ranges::find(
            header.names, "image_" + name.substr(std::min<std::size_t>(name.size(), 7)));
        const bool chooses = (name.starts_with("series_") || name.starts_with("volume_")) &&
                             chosen != header.names.end() &&
                             roles[chosen - header.names.begin()] == Role::channel;
        if (chooses || is_suv_field(name) ||
            std::ranges::count(std::array{"id", "image", "mask", "label", "series", "volume"},
                               name) > 0) {
            roles[column] = Role::field;
        }
        roles[column] = name.empty() ? Role::ignored : roles[column];
    }
    // A comma becomes a point only where the table leaves no doubt that it is a decimal mark.
    const auto any_carried = [&](bool ColumnLook::* sign) {
        std::size_t column = 0;
        return std::ranges::any_of(columns, [&](const ColumnLook& cells) {
            return roles[column++] == Role::carried && cells.*sign;
        });
    };
    const bool decimal_commas = delimiter != ',' && any_carried(&ColumnLook::decimal_comma) &&
                                !any_carried(&ColumnLook::point_number);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        if (const ColumnLook& cells = columns[column];
            decimal_commas && roles[column] == Role::carried && cells.decimal_comma &&
            !cells.other_comma && (delimiter == ';' || !cells.grouped)) {
            roles[column] = Role::carried_decimals;
        }
    }
    return roles;
}

std::string with_decimal_point(std::string cell) {
    if (is_comma_number(cell)) {
        std::ranges::replace(cell, ',', '.');
    }
    return cell;
}

/// In a label or a volume, 1,0 and 0,5 are numbers, but 1,2 is a list.
std::string as_one_number(const std::string& cell, char delimiter) {
    const bool decimal =
        delimiter != ',' && (cell.starts_with("0,") ||
                             cell.find_first_not_of('0', cell.find(',') + 1) == std::string::npos);
    return decimal ? with_decimal_point(cell) : cell;
}

/// Null for what R and pandas write for no value. 1,200 is left to be refused.
Json suv_fact_in(const std::string& cell) {
    if (std::ranges::count(std::array{"", "na", "n/a", "nan", "#n/a"}, io::lower_case(cell)) > 0) {
        return nullptr;
    }
    return is_comma_number(cell) && !could_group_thousands(cell) ? with_decimal_point(cell) : cell;
}

/// A list is numbers with spaces or punctuation between them, or names with bars.
Json labels_in(const std::string& cell) {
    const auto split = [&](const char* separators) {
        Json parts = Json::array();
        for (std::size_t start = cell.find_first_not_of(separators); start < cell.size();) {
            const std::size_t end = cell.find_first_of(separators, start);
            parts.push_back(
                label_from_text(std::string(io::trimmed(cell.substr(start, end - start)))));
            start = cell.find_first_not_of(separators, end);
        }
        return parts;
    };
    const Json numbers = split(" ,;|[]");
    return std::ranges::all_of(numbers, &Json::is_number) ? numbers : split("|");
}

Json field_in(const std::string& name, const std::string& cell, char delimiter) {
    if (name == "label" || name == "reference_label") {
        const Json labels = labels_in(as_one_number(cell, delimiter));
        return labels.empty() && name != "label" ? Json() : labels;
    }
    if (is_suv_field(name)) {
        return suv_fact_in(cell);
    }
    return name.starts_with("volume") ? label_from_text(as_one_number(cell, delimiter))
                                      : Json(cell);
}

}  // namespace

Cohort parse_cohort(std::string_view text, const std::filesystem::path& folder,
                    const FurtherFields& further) {
    const auto is_header = [](const io::CsvRow& row) {
        return row.cells.size() > 1 && std::ranges::count(row.cells, "id", io::lower_case) > 0;
    };
    io::CsvReader reader(text, {is_header, nullptr});
    const Header header = find_header(reader);
    Cohort cohort;
    CohortBuilder builder(folder, further.habitats);
    std::vector<Role> roles =
        roles_of(header, survey_cells(reader, header, builder), reader.delimiter(), cohort);
    for (std::size_t column = 0; column < roles.size(); ++column) {
        roles[column] =
            further.habitats && header.names[column] == "habitats" ? Role::field : roles[column];
        if (roles[column] >= Role::carried) {
            cohort.carried_columns.push_back(header.written[column]);
        }
    }
    io::CsvRow row;
    const auto add_row = [&] {
        if (row.cells.size() > header.names.size()) {
            throw UsageError("it has more cells than the header; check its delimiters and quotes");
        }
        row.cells.resize(header.names.size());
        Json entry = Json::object();
        std::vector<std::string> carried;
        for (std::size_t column = 0; column < header.names.size(); ++column) {
            const std::string& name = header.names[column];
            const std::string& cell = row.cells[column];
            if (roles[column] >= Role::carried) {
                if (!header.has("mask") && names_an_image(cell)) {
                    throw UsageError(fmt::format(
                        R"(the column "{}" names an image file, and there is no "mask"; rename it, or add an empty "mask" column to analyze whole images)",
                        name));
                }
                carried.push_back(roles[column] == Role::carried_decimals ? with_decimal_point(cell)
                                                                          : cell);
            }
            // Those of the reference are carried too, unless the study turns out to use them.
            if (roles[column] == Role::channel) {
                entry["images"].push_back({{name.substr(6), cell}});
            } else if (!cell.empty() &&
                       (roles[column] == Role::field || is_reference_field(name))) {
                entry[name] = field_in(name, cell, reader.delimiter());
            }
        }
        builder.add(std::move(entry), std::move(carried));
    };
    while (reader.next(row)) {
        cohort.problems.attempt([&] { in_context(fmt::format("line {}", row.line), add_row); });
    }
    return builder.finish(std::move(cohort));
}

}  // namespace chasm::pipeline
