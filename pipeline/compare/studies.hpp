#pragma once

#include "pipeline/compare/label_images.hpp"

namespace chasm::pipeline {

/// Whether it is the output folder of a study, and not a folder of DICOM files.
bool is_study_folder(const std::filesystem::path& path);

/// Compares the cases that two finished studies share. `take`, which may be empty, gets each under
/// its id.
Json compare_studies(const std::array<std::filesystem::path, 2>& folders, bool same_model,
                     const std::function<void(const std::string&, const ComparedLabels&)>& take,
                     const habitat::Context& context);

}  // namespace chasm::pipeline
