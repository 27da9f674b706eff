#pragma once

// Settings for labelling with a trained model.

#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// As the file records them. Throws Error unless it is an intact model of images.
Json model_settings(const std::filesystem::path& model);

/// Throws UsageError for a key that the user set to something else than the model has. A model may
/// have been trained with changes to its recipe, so of a recipe only the scaling must agree.
void require_no_other_wishes(const Json& given, const Json& wished, const Json& stored);

/// A model's settings, with the keys that it leaves open from `wished`, which are resolved.
/// `record` is the run.json beside it, or null.
Config config_of_model(const Json& stored, const Json& wished, const Json& record,
                       const std::filesystem::path& folder);

/// Throws UsageError unless each case has just these.
void order_channels(Cohort& cohort, const std::vector<std::string>& names);

/// The config of a study that applies a model: `given` and the overrides, with the model's
/// settings. Throws UsageError where they ask for others.
Config applying_config(const std::filesystem::path& model, const Json& given,
                       const std::vector<Override>& overrides, const std::filesystem::path& folder);

}  // namespace chasm::pipeline
