#pragma once

// For a command line that names the right file in the wrong place: the one that would work.

#include <filesystem>
#include <string>
#include <vector>

namespace chasm::cli {

/// By its ending. A .txt may also be a config.
bool is_cohort_table(const std::filesystem::path& file);

/// In quotes, if a shell would otherwise split or expand it.
std::string shell_word(const std::string& word);

/// What the first path is, and how `command` would take it. Empty for a config or a table, and for
/// what does not exist.
std::string advice_on(const std::vector<std::string>& paths, const std::string& command);

/// For a command line that could not be parsed; may be empty.
std::string advice_on_line(const std::vector<std::string>& words);

}  // namespace chasm::cli
