#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace chasm::io {

/// A table as the text of a CSV file: a text file, in `encoding` unless that is empty, or the first
/// sheet of an .xlsx workbook. Throws Error.
std::string read_table_text(const std::filesystem::path& path, const std::string& encoding,
                            std::int64_t max_megabytes);

/// The Python whose openpyxl reads workbooks. No C++ library for them is in both Debian and
/// conda-forge.
std::string& workbook_python();

}  // namespace chasm::io
