#pragma once

// The one migration, from format 1. Nothing else knows its names or its gaps. It works on what has
// been read, and changes no file.

#include <filesystem>

#include "habitat/settings.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/stage.hpp"

namespace chasm::pipeline {

/// Whether a config's key, or this value of it, was format 1's alone.
bool is_former_key(const std::string& path, const Json& value);

/// For resolve(), which has put such keys under "former". Throws UsageError.
void migrate_keys(Json& resolved);

/// Its last step, once the channels are known. Throws UsageError.
void require_former_keys_used(Json& resolved, const std::vector<habitat::Channel>& channels);

/// What keys that a user gave have for "features" under an earlier name; null if nothing.
Json former_features(const Json& given);

/// The settings of that stage's artifact, or with `report` the config in a run.json.
Json migrated_settings(Json settings, Stage stage);

/// The keys that a model now keeps itself: from the run.json beside it, as far as that tells.
Json migrated_captions(const Json& settings, const std::filesystem::path& model);

/// A status.json, or a case in a run.json.
void migrate_status(Json& status);
void migrate_record(Json& record);

}  // namespace chasm::pipeline
