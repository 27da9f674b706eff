#pragma once

#include <filesystem>

#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/config/json.hpp"
#include "report/colors.hpp"

namespace chasm::pipeline {

/// A case's slices for the report, in about `bytes`: as many slices and feature maps as fit, then
/// fewer pixels. `plane` is the config's. report/viewer.js reads the result.
Json case_pictures(const std::filesystem::path& folder, const std::string& plane,
                   std::int64_t bytes);

/// Suits the values at the labelled voxels, with some room for what lies around them.
report::Window lesion_window(std::span<const float> image, std::span<const std::uint8_t> labels);

}  // namespace chasm::pipeline
