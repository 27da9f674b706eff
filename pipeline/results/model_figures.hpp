#pragma once

#include "habitat/fit.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// What report/map.js shows of a model.h5, in about `bytes`.
Json model_figures(const habitat::Model& model, std::int64_t bytes);

/// Of a long series, only some of the times.
Json curve_figures(const habitat::EnhancementCurves& curves);

}  // namespace chasm::pipeline
