#pragma once

// PyRadiomics' parameter files and names, in chasm's terms.

#include <filesystem>

#include "habitat/radiomics.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

struct Translation {
    /// Without cases.
    Json config;
    /// For someone who runs a study with it.
    std::vector<std::string> notes = {};
    /// PyRadiomics' names for the channel and each of its filters. The first is empty unless it is
    /// asked for.
    std::vector<std::string> images{""};
    /// "minimumROISize", and "minimumROIDimensions"
    int too_few_voxels = 0;
    int least_dimensions = 2;
};

/// Only in a study do the settings of voxel mode count. A picture is an image of two axes.
enum class Purpose : std::uint8_t { study, volume, picture };

/// With PyRadiomics' defaults for what the YAML leaves out. Throws UsageError for what PyRadiomics
/// would not take either, and with the name of each setting that cannot be matched.
Translation translate_pyradiomics(const std::string& yaml, Purpose purpose);

/// A parameter file's text. Throws UsageError.
std::string read_parameters(const std::filesystem::path& file);

/// Such as "glcm_Contrast".
std::string pyradiomics_name(const habitat::RegionFeature& feature);

}  // namespace chasm::pipeline
