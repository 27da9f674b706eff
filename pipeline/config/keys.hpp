#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/config/fields.hpp"

namespace chasm::pipeline {

/// A key has an effect only while another key has one of some values.
struct Condition {
    std::string key;
    Json values;
};

/// The one declaration of a config key. Parsing, defaults, fingerprints, the JSON Schema and the
/// reference page come from it.
struct Key {
    /// With dots, as in "som.radius.start".
    std::string path;
    /// The first stage whose artifact depends on it, as do all later ones. Unset if none does. A
    /// model keeps those of `label` and `report` too, but does not fix them.
    std::optional<Stage> affects;
    Field field;
    /// See schema.hpp.
    Json type;
    std::string description;
    Condition condition = {};
    /// Must hold too.
    Condition also = {};
    /// What a new Config has.
    Json default_value = {};
};

/// All keys but "cases" and "channels", in the order of the reference page.
const std::vector<Key>& config_keys();

/// What can be set for one channel, under "channels".
inline constexpr std::array channel_sections{"features",
                                             "preprocess",
                                             "haralick",
                                             "weight",
                                             "unit",
                                             "modality",
                                             "scaling.center_cases",
                                             "descriptor_bin_width",
                                             "formula",
                                             "kinetic",
                                             "filter",
                                             "filters"};

/// From resolved keys: all of a study's, or only a channel's, which then is the config's first.
Config fields_from(const Json& resolved);

std::vector<std::string> doubt_names();

bool is_channel_key(const std::string& path);

/// Throws UsageError unless the key can have it.
void check_value(const Key& key, const Json& value);

/// Null if there is no such key.
const Key* find_key(const std::string& path);

Json::json_pointer pointer_to(std::string path);

}  // namespace chasm::pipeline
