#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pipeline/config/json.hpp"
#include "pipeline/stage.hpp"

namespace chasm::pipeline {

/// A key has an effect only while another key has one of some values.
struct Condition {
    std::string key;
    Json values;
};

/// When an artifact's settings name a key. A key that is added must leave the fingerprints of
/// stored results alone, so only those of the first release are named `always`.
enum class Recorded : std::uint8_t { always, unless_default };

/// The one declaration of a config key. Parsing, defaults, fingerprints, the JSON Schema and the
/// reference page come from it.
struct Key {
    /// With dots, as in "som.radius.start".
    std::string path;
    /// The first stage whose artifact depends on it, as do all later ones. Unset if none does.
    std::optional<Stage> affects;
    Json default_value;
    /// See schema.hpp.
    Json type;
    std::string description;
    Condition condition = {};
    Recorded recorded = Recorded::unless_default;
    /// What it is in an artifact that does not name it, where that is no longer its default.
    std::optional<Json> first_default = std::nullopt;

    const Json& unrecorded_value() const { return first_default ? *first_default : default_value; }
};

/// All keys but "cases" and "channels", in the order of the reference page.
const std::vector<Key>& config_keys();

/// What can be set for one channel, under "channels".
inline constexpr std::array channel_sections{"features",
                                             "preprocess",
                                             "haralick",
                                             "weight",
                                             "unit",
                                             "scaling.center_cases",
                                             "descriptor_bin_width",
                                             "formula"};

std::vector<std::string> doubt_names();

bool is_channel_key(const std::string& path);

/// Null if there is no such key.
const Key* find_key(const std::string& path);

Json::json_pointer pointer_to(std::string path);

}  // namespace chasm::pipeline
