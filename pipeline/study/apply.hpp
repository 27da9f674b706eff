#pragma once

// Settings for labelling with a trained model.

#include "pipeline/artifacts/map_file.hpp"

namespace chasm::pipeline {

/// Throws Error unless the file is an intact model of images.
StoredModel open_model(const std::filesystem::path& file);

/// Throws UsageError for a key or a recipe in `given` that contradicts the model. `wished` are the
/// same keys, resolved.
void require_no_other_wishes(const Json& given, const Json& wished, const StoredModel& model);

/// The model's config, with what is `given` of the keys that it leaves open.
Config config_of_model(StoredModel model, const Json& given, const Json& wished,
                       const std::filesystem::path& folder = {});

/// As take_cohort(). Throws UsageError unless each case has just the model's channels.
void take_new_cases(Config& config, Cohort cohort);

/// The config of a study that applies a model: `given` and the overrides, with the model's
/// settings. Throws UsageError where they ask for others.
Config applying_config(const std::filesystem::path& model, const Json& given,
                       const std::vector<Override>& overrides, const std::filesystem::path& folder);

}  // namespace chasm::pipeline
