#include "io/table_text.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "core/error.hpp"
#include "io/text.hpp"
#include "system/encodings.hpp"
#include "system/process.hpp"

namespace chasm::io {
namespace {

constexpr int lacks_openpyxl = 3;
constexpr int lacks_results = 4;

// Whole numbers keep the leading zeros that their cells show, since those are ids.
constexpr const char* workbook_script = R"(
import sys
sys.path = [folder for folder in sys.path if folder]
import csv, datetime
try:
    import openpyxl
except ImportError:
    sys.exit(3)
def text(cell):
    value = cell.value
    if isinstance(value, datetime.datetime) and "h" not in cell.number_format.lower():
        return value.date()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))
    return value
sys.stdout.reconfigure(encoding="utf-8", newline="")
def rows(results):
    book = openpyxl.load_workbook(open(sys.argv[1], "rb"), read_only=True, data_only=results)
    sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    sheet.reset_dimensions()
    return sheet.iter_rows()
for row, typed in zip(rows(True), rows(False)):
    if any((a.value, a.data_type, b.data_type) == (None, "n", "f") for a, b in zip(row, typed)):
        sys.exit(4)
    csv.writer(sys.stdout).writerow(map(text, row))
)";

std::string workbook_text(const std::filesystem::path& path) {
    const system::ScratchFile table;
    const int status =
        system::run_and_wait({workbook_python(), "-c", workbook_script, path.string()}, &table)
            .value_or(lacks_openpyxl);
    if (status == lacks_openpyxl) {
        throw Error(
            fmt::format("a workbook is read by openpyxl, which {} lacks; install that, name "
                        "another Python in CHASM_PYTHON, or save the table as CSV UTF-8",
                        workbook_python()));
    }
    if (status == lacks_results) {
        throw Error(
            "it has formulas that were never calculated; open it in a spreadsheet program, and "
            "save it again");
    }
    if (status != 0) {
        throw Error("it is damaged, or no .xlsx workbook; save it again as .xlsx, or as CSV UTF-8");
    }
    return table.text();
}

}  // namespace

std::string& workbook_python() {
    static std::string python = [] {
        const char* named = std::getenv("CHASM_PYTHON");
        return named != nullptr && *named != '\0' ? named : CHASM_WORKBOOK_PYTHON;
    }();
    return python;
}

std::string read_table_text(const std::filesystem::path& path, const std::string& encoding,
                            std::int64_t max_megabytes) {
    std::string bytes = read_bytes(path, max_megabytes);
    return in_context(path.string(), [&] {
        if (bytes.starts_with("PK\x03\x04")) {
            return workbook_text(path);
        }
        if (std::string nothing; !encoding.empty() && !system::to_utf8(nothing, encoding.c_str())) {
            throw Error(fmt::format(
                R"("encoding" is the unknown {}; give a name such as "windows-1252" or "gbk")",
                in_quotes(encoding)));
        }
        return decode_text(
            std::move(bytes), encoding.empty() ? "UTF-8" : encoding,
            R"(save it as CSV UTF-8 or as .xlsx, or set the key "encoding" to its own, such as "windows-1252" or "gbk")");
    });
}

}  // namespace chasm::io
