#pragma once

// The types of config values, as the small part of JSON Schema that they need.

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/config/json.hpp"

namespace chasm::pipeline::schema {

Json boolean();
Json text();
Json integer(std::int64_t least, std::int64_t most);
Json number(double least, double most);
Json one_of(const Json& values);
/// Of distinct items.
Json list(const Json& item, int most);
Json tuple(const Json& item, int count);
/// An object with any keys.
Json by_name(const Json& item);
/// An object of those keys, which matches() leaves to its reader.
Json record(const Json& properties, const std::string& example);
Json either(const std::vector<Json>& types);
Json or_null(const Json& type);

bool matches(const Json& type, const Json& value);

/// In words that fit after "must be".
std::string describe(const Json& type);

}  // namespace chasm::pipeline::schema
