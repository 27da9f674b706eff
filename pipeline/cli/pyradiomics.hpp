#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pipeline/config/json.hpp"

namespace chasm::cli {

struct Translation {
    pipeline::Json config;
    /// Lines for the user: each setting that is not matched, and each value that differs.
    std::vector<std::string> remarks;
};

/// The config for a PyRadiomics parameter file, with PyRadiomics' defaults for what that leaves
/// out. Throws UsageError for a file that PyRadiomics would not take either.
Translation translate_pyradiomics(const std::filesystem::path& file);

}  // namespace chasm::cli
