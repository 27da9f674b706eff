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

/// UTF-8 from what a byte-order mark says, or else from `encoding`, which has iconv's name.
/// `remedy` ends the Error for bytes that are not that.
std::string decode_text(std::string bytes, const std::string& encoding = "UTF-8",
                        std::string_view remedy = "save it as UTF-8 text");

/// The content of a file of at most `max_megabytes`.
std::string read_bytes(const std::filesystem::path& path, std::int64_t max_megabytes);

/// The same, decoded.
std::string read_text(const std::filesystem::path& path, std::int64_t max_megabytes);

/// With spaces for the control characters, which could steer a terminal.
std::string printable(std::string text);

/// Text from a file, for a message. What is stored of a message leaves out what is so quoted.
std::string in_quotes(std::string_view text);

std::string lower_case(std::string_view text);

/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);

/// The number that is exactly the text, which may be "inf" or "nan".
std::optional<double> parse_float(std::string_view text);

/// The finite number that is the whole text, with spaces around it or not.
std::optional<double> parse_number(std::string_view text);

/// The remedy for an unknown name: the choice that it misspells, after `prefix`, or else all.
std::string suggestion(std::string_view text, std::span<const std::string> choices,
                       const std::string& prefix = "");

}  // namespace chasm::io
