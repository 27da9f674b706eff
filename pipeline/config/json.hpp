#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace chasm::pipeline {

/// Objects are sorted by key, so equal values have equal text.
using Json = nlohmann::json;

inline constexpr int max_config_megabytes = 64;
inline constexpr int max_config_nesting = 32;

/// Parses JSON with comments. Whole numbers become integers however they are written. Throws
/// UsageError with the line of a syntax error, a duplicate key, or nesting past the limit.
/// The order of "images" matters, so that object becomes a list of objects with one key each.
Json parse_json(std::string_view text);

/// A file that chasm wrote; null if it is absent or damaged.
Json read_record(const std::filesystem::path& path, const Json::parser_callback_t& keeps = nullptr);

/// Indented, with any bytes that are not UTF-8 replaced.
std::string pretty(const Json& value);

/// On one line and cut short, for a message.
std::string brief(const Json& value);

}  // namespace chasm::pipeline
