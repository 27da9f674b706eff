#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace chasm::io {

/// Throws Error, with the cause, unless `path` is a file that can be read.
void check_readable(const std::filesystem::path& path);

/// Nothing unless the bytes are text in the encoding, which has iconv's name.
std::optional<std::string> to_utf8(std::string& bytes, const char* encoding);

/// UTF-8 from UTF-8 or UTF-16, with or without a byte-order mark, or else from Windows-1252.
std::string decode_text(std::string bytes);

/// The decoded content of a file of at most `max_megabytes`.
std::string read_text(const std::filesystem::path& path, std::int64_t max_megabytes);

std::string lower_case(std::string_view text);

/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// The finite number that is the whole text, with spaces around it or not.
std::optional<double> parse_number(std::string_view text);

/// The remedy for an unknown name: the choice that it misspells, after `prefix`, or else all.
std::string suggestion(std::string_view text, std::span<const std::string> choices,
                       const std::string& prefix = "");

}  // namespace chasm::io
