#pragma once

// Paths are often named after patients, so results hold only these stand-ins.

#include <filesystem>
#include <optional>
#include <string>

namespace chasm::pipeline {

/// A digest of its absolute path.
std::string place_of(const std::filesystem::path& file);

/// Its drive, and one byte of a digest for each further name in its path. That tells nothing of
/// the names, but leads to the file on a machine that has it.
std::string route_to(const std::filesystem::path& file);

/// Nothing if it has been moved, or if a folder above it cannot be listed.
std::optional<std::filesystem::path> follow_route(const std::string& route,
                                                  const std::string& place);

}  // namespace chasm::pipeline
