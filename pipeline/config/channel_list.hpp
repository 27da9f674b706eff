#pragma once

#include <functional>

#include "habitat/settings.hpp"
#include "pipeline/config/keys.hpp"

namespace chasm::pipeline {

/// Gives the config the channels of the images of these names, and then the derived ones, each
/// after its sources. Also replaces the overrides under "channels" with each channel's resolved
/// keys.
void read_channels(Config& config, const std::vector<std::string>& images);

/// Whether a channel's keys have a "formula" or a "filter".
bool is_derived(const Json& keys);

/// Sets the "haralick" keys of a channel, or a study, without texture to their defaults. Throws
/// UsageError for one that `is_own` and has another value.
void drop_texture_keys(Json& resolved, const std::function<bool(const Key&)>& is_own);

}  // namespace chasm::pipeline
