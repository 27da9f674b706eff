#pragma once

#include "habitat/predict.hpp"
#include "pipeline/config/json.hpp"
#include "report/colors.hpp"

namespace chasm::pipeline {

/// A case's images, labels and maps for the report, in about `bytes`. `plane` is the config's.
/// The images are blank beyond `margin_mm` of the region. report/volume.js reads the result.
Json case_pictures(const habitat::CaseFeatures& features, const habitat::Labels& habitats,
                   std::optional<windowing::WindowShape> plane, double margin_mm,
                   std::int64_t bytes);

/// Suits the values at the labelled voxels, with some room for what lies around them.
report::Window lesion_window(std::span<const float> image, std::span<const std::uint8_t> labels);

}  // namespace chasm::pipeline
