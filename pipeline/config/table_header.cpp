#include "pipeline/config/table_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include <set>

#include "io/text.hpp"
#include "pipeline/config/cases.hpp"

namespace chasm::pipeline {
namespace {

/// Such as suv_dose or "SUV weight (kg)", but not suv_max.
bool resembles_suv_field(const std::string& name) {
    static const std::regex form("suv[ _.-]*(dos|w[eit]|inj|scan_?t|half|hei|hi[eg]|sex|gender).*");
    return name.size() < 64 && std::regex_match(name, form) && !is_suv_field(name);
}

void check_header(const CohortHeader& header) {
    std::set<std::string> seen;
    const bool has_mask = header.has("mask");
    for (const std::string& name : header.names) {
        if (!name.empty() && !seen.insert(name).second) {
            throw UsageError(fmt::format("the column \"{}\" appears twice; remove one", name));
        }
        if (resembles_suv_field(name)) {
            throw UsageError(fmt::format(
                R"(the column "{}" would not reach SUV; rename it to one of {}, or to a name without suv)",
                name, fmt::join(io::suv_fields, ", ")));
        }
        // Ignoring it would silently analyze whole images.
        if (name.find("mask") != std::string::npos && !has_mask) {
            throw UsageError(
                fmt::format(R"(there is a column "{}" but no "mask"; rename it)", name));
        }
    }
}

}  // namespace

bool is_header(const io::CsvRow& row) {
    return std::ranges::any_of(row.cells, [](const std::string& cell) {
        const std::string name = io::lower_case(cell);
        return name == "id" || name == "image" ||
               (name.starts_with("image_") && name.find_first_of("./ ") == std::string::npos);
    });
}

CohortHeader find_header(io::CsvReader& reader) {
    std::vector<std::string> first;
    io::CsvRow row;
    for (int tries = 0; tries < 10 && reader.next(row) && row.cells.size() <= 10000; ++tries) {
        first = tries == 0 ? row.cells : first;
        CohortHeader header{row.cells, row.cells};
        std::ranges::transform(row.cells, header.names.begin(), io::lower_case);
        if (is_header(row)) {
            check_header(header);
            return header;
        }
    }
    throw UsageError(
        fmt::format("it has no header with the column image; add one such as id,image,mask (of up "
                    "to 10,000 columns). Its first row is [{:.200}]",
                    fmt::format("{}", fmt::join(first, ", "))));
}

}  // namespace chasm::pipeline
