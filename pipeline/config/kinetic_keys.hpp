#pragma once

// The key "kinetic" of a channel, and the field "times_s" of a case.

#include <filesystem>

#include "habitat/settings.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

Json kinetic_type();

/// Throws UsageError. It leaves "of" to the caller.
habitat::Kinetic kinetic_from(const Json& value);

/// Empty for a ratio.
std::string unit_of(habitat::KineticMap map);

/// Whether it is "times_s" or "baseline_volumes", perhaps with a channel's name after it.
bool is_series_field(const std::string& name);

/// The numbers in a cell such as "0 90 180", or in the text file that it names. `locate` finds a
/// file. Throws UsageError.
Json times_from_text(const std::string& text,
                     const std::function<std::filesystem::path(std::string)>& locate);

}  // namespace chasm::pipeline
