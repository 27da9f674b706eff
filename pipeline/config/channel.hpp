#pragma once

#include "habitat/settings.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

std::vector<std::string> one_or_more_names(const Json& value);

/// From a channel's resolved sections, and the study's "extra_features". Throws UsageError.
habitat::Channel channel_from(std::string name, const Json& resolved, const Json& extra_features);

}  // namespace chasm::pipeline
