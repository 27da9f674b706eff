#pragma once

#include <string>
#include <vector>

#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// One `--set KEY=VALUE`. The value is JSON, or else plain text.
struct Override {
    explicit Override(const std::string& assignment);
    Override(std::string key, Json new_value) : path(std::move(key)), value(std::move(new_value)) {}

    std::string path;
    Json value;
};

/// Every key's value: from the overrides, else from `given`, else its default. "cases" passes
/// through unchecked. Throws UsageError for an unknown key, a wrong value, or a value that would
/// have no effect. "spellings" has the names of channels with a "formula" or "filter" as they were
/// written.
Json resolve(const Json& given, const std::vector<Override>& overrides);

/// Only what the user set, without defaults: `given` with the overrides in it. Checks nothing.
Json with_overrides(Json given, const std::vector<Override>& overrides);

/// One channel's sections. `changes` is what resolve() left under "channels" and
/// the channel's name in lower case: values by their dotted paths.
Json resolve_channel(const Json& resolved, const Json& changes);

/// Throws UsageError for an override of any but these keys and sections, which "has no effect
/// `where`".
void require_only(const std::vector<Override>& overrides, const std::vector<std::string>& allowed,
                  const std::string& where);

}  // namespace chasm::pipeline
