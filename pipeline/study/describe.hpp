#pragma once

// Studies of label images that were made elsewhere.

#include "habitat/predict.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// Throws UsageError for a resolved key that only training takes.
void refuse_training_keys(const Json& resolved);

/// As study_config(), for cases with "habitats". Unless the user names them, the recipe is
/// `coherent`, which takes any image, and the number of habitats is the highest label of all cases.
Config describing_config(const Json& given, std::vector<Override> overrides,
                         const std::filesystem::path& folder);

habitat::Labels labels_from_file(const Config& config, const Case& subject,
                                 const habitat::CaseFeatures& features,
                                 const habitat::Context& context);

}  // namespace chasm::pipeline
