#pragma once

#include "pipeline/config/json.hpp"
#include "pipeline/stage.hpp"

namespace chasm::pipeline {

/// The resolved keys that a stage's artifact depends on, as it records them.
Json recorded_keys(const Json& resolved, Stage stage);

/// Puts back the defaults that recorded_keys() left out.
Json with_unrecorded_defaults(Json recorded, Stage stage);

}  // namespace chasm::pipeline
