#pragma once

#include "pipeline/config/keys.hpp"

namespace chasm::pipeline {

std::vector<std::string> recipe_names();

/// What a key is unless the user sets it: the value of the recipe in `resolved`, or its default.
const Json& starting_value(const Key& key, const Json& resolved);

}  // namespace chasm::pipeline
