#pragma once

// What is generated from the declaration of the keys.

#include <string>

namespace chasm::pipeline {

/// A config with every default, and one example case.
std::string default_config(const std::string& recipe);

std::string json_schema();

/// docs/configuration.md
std::string configuration_page();

/// docs/doubts.md.
std::string doubts_page();

}  // namespace chasm::pipeline
