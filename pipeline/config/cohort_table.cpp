#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>
#include <set>

#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/config/cases.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/config/kinetic_keys.hpp"
#include "pipeline/config/table_header.hpp"

namespace chasm::pipeline {
namespace {

bool names_an_image(const std::string& cell) {
    const std::string name = io::lower_case(cell);
    return std::ranges::any_of(std::array{".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd",
                                          ".hdr", ".img", ".dcm", ".png", ".tif", ".tiff"},
                               [&](const char* ending) { return name.ends_with(ending); });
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

/// What R, pandas and spreadsheets write for no value.
bool is_blank(const std::string& cell) {
    return std::ranges::count(std::array{"", "na", "n/a", "nan", "#n/a", "<na>", "null", "none"},
                              io::lower_case(cell)) > 0;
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
    /// The first cell with letters that is no date, nor blank.
    std::string word;

    void add(const std::string& cell) {
        static const std::regex date(
            R"(\d{1,4}[-/. ]?(\d\d?|[A-Za-z]{3,9})[-/. ]?\d{2,4}([ T].*)?)");
        const bool has_letters = std::ranges::any_of(
            cell, [](unsigned char letter) { return std::isalpha(letter) != 0; });
        if (word.empty() && has_letters && !is_blank(cell) &&
            !(cell.size() < 64 && std::regex_match(cell, date))) {
            word = cell;
        }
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

bool may_name_masks(const std::string& column) {
    static const std::regex form("rs|(rt_?s|seg|roi|voi|contour|gtv|struct).*");
    return column.size() < 64 && std::regex_match(column, form);
}

/// Also refuses too many rows, and a stray quote that has swallowed some.
std::vector<ColumnLook> survey_cells(io::CsvReader reader, const CohortHeader& header,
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

bool names_a_modality(const std::string& column) {
    static const std::regex form("image_(ct|pet|suv|mri?|adc|dwi|dce|flair|t[12][a-z]{0,2})");
    return column.size() < 16 && std::regex_match(column, form);
}

/// `image_date` is no channel.
std::vector<Role> channel_roles(const CohortHeader& header,
                                const std::vector<ColumnLook>& columns) {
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
        const ColumnLook& cells = columns[column];
        if (roles[column] == Role::channel || !name.starts_with("image_")) {
            continue;
        }
        if (!has_images) {
            roles[column] = Role::channel;
        } else if (header.has("image") ? names_a_modality(name) && !cells.word.empty()
                                       : !cells.word.empty() || !cells.digits) {
            // Carrying it would silently run the study without a channel.
            throw UsageError(fmt::format(
                R"(the column "{}" names a channel, but {}; correct its paths, or if it is no channel, rename it to begin without image_)",
                name,
                cells.word.empty()
                    ? "is empty"
                    : "no file or folder of it exists, such as " + io::in_quotes(cells.word)));
        }
    }
    return roles;
}

std::vector<Role> roles_of(const CohortHeader& header, const std::vector<ColumnLook>& columns,
                           char delimiter) {
    std::vector<Role> roles = channel_roles(header, columns);
    for (std::size_t column = 0; column < columns.size(); ++column) {
        const std::string& name = header.names[column];
        const auto chosen = std::ranges::find(
            header.names, "image_" + name.substr(std::min<std::size_t>(name.size(), 7)));
        const bool chooses = (name.starts_with("series_") || name.starts_with("volume_")) &&
                             chosen != header.names.end() &&
                             roles[chosen - header.names.begin()] == Role::channel;
        if (chooses || is_suv_field(name) || is_series_field(name) ||
            std::ranges::count(
                std::array{"id", "image", "mask", "label", "series", "volume", "accept"}, name) >
                0) {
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

/// 1,200 is left to be refused.
Json suv_fact_in(const std::string& cell) {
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
    if (name == "accept") {
        return listed_names(cell);
    }
    if (name == "label" || name == "reference_label") {
        const Json labels = labels_in(as_one_number(cell, delimiter));
        return labels.empty() && name != "label" ? Json() : labels;
    }
    if (is_suv_field(name)) {
        return suv_fact_in(cell);
    }
    return name.starts_with("volume") || name.starts_with("baseline_volumes")
               ? label_from_text(as_one_number(cell, delimiter))
               : Json(cell);
}

/// For a table without ids: the names of the first images, or of their folders or masks where
/// only those tell the rows apart, or else the rows' numbers.
std::vector<std::string> ids_from_files(io::CsvReader reader, const CohortHeader& header,
                                        const std::vector<Role>& roles,
                                        const CohortBuilder& builder) {
    const std::size_t image = header.has("image")
                                  ? std::ranges::find(header.names, "image") - header.names.begin()
                                  : std::ranges::find(roles, Role::channel) - roles.begin();
    const std::size_t mask = std::ranges::find(header.names, "mask") - header.names.begin();
    std::array<std::vector<std::string>, 5> choices;
    for (io::CsvRow row; reader.next(row);) {
        row.cells.resize(header.names.size() + 1);
        const std::filesystem::path path = builder.locate(row.cells[image]);
        const std::string own = id_from_file(path);
        const std::string folder =
            id_from_file((path.has_filename() ? path : path.parent_path()).parent_path() / "");
        const std::array<std::string, 5> ids{own, folder, fmt::format("{}_{}", folder, own),
                                             id_from_file(builder.locate(row.cells[mask])),
                                             fmt::format("case{}", choices[0].size() + 1)};
        for (std::size_t choice = 0; choice < ids.size(); ++choice) {
            choices.at(choice).push_back(ids.at(choice));
        }
    }
    return *std::ranges::find_if(choices, [](const std::vector<std::string>& ids) {
        std::set<std::string> distinct;
        return std::ranges::all_of(
            ids, [&](const std::string& id) { return distinct.insert(io::lower_case(id)).second; });
    });
}

}  // namespace

Cohort parse_cohort(std::string_view text, const std::filesystem::path& folder,
                    const FurtherFields& further) {
    io::CsvReader reader(
        text,
        {[](const io::CsvRow& row) { return row.cells.size() > 1 && is_header(row); }, nullptr});
    const CohortHeader header = find_header(reader);
    Cohort cohort;
    CohortBuilder builder(folder, further.habitats);
    std::vector<Role> roles =
        roles_of(header, survey_cells(reader, header, builder), reader.delimiter());
    for (std::size_t column = 0; column < roles.size(); ++column) {
        roles[column] =
            further.habitats && header.names[column] == "habitats" ? Role::field : roles[column];
        if (roles[column] >= Role::carried) {
            cohort.carried_columns.push_back(header.written[column]);
        }
    }
    cohort.ids_from_files = !header.has("id");
    const std::vector<std::string> ids = cohort.ids_from_files
                                             ? ids_from_files(reader, header, roles, builder)
                                             : std::vector<std::string>{};
    io::CsvRow row;
    const auto add_row = [&](std::size_t index) {
        if (row.cells.size() > header.names.size()) {
            throw UsageError("it has more cells than the header; check its delimiters and quotes");
        }
        row.cells.resize(header.names.size());
        Json entry = ids.empty() ? Json::object() : Json{{"id", ids.at(index)}};
        std::vector<std::string> carried;
        for (std::size_t column = 0; column < header.names.size(); ++column) {
            const std::string& name = header.names[column];
            const std::string& cell = row.cells[column];
            if (roles[column] >= Role::carried) {
                if (std::error_code absent;
                    !header.has("mask") &&
                    (names_an_image(cell) ||
                     (may_name_masks(name) &&
                      cell.find_first_not_of("0123456789./") != std::string::npos &&
                      std::filesystem::exists(builder.locate(cell), absent)))) {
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
            } else if ((name == "id" ? !cell.empty() : !is_blank(cell)) &&
                       (roles[column] == Role::field || is_reference_field(name))) {
                entry[name] = field_in(name, cell, reader.delimiter());
            }
        }
        builder.add(std::move(entry), std::move(carried));
    };
    for (std::size_t index = 0; reader.next(row); ++index) {
        cohort.problems.attempt(
            [&] { in_context(fmt::format("line {}", row.line), [&] { add_row(index); }); });
    }
    return builder.finish(std::move(cohort));
}

}  // namespace chasm::pipeline
