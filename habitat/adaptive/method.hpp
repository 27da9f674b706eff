#pragma once

// The method `adaptive`, which docs/adaptive.md describes.

#include "habitat/adaptive/case_rows.hpp"
#include "habitat/predict.hpp"

namespace chasm::habitat::adaptive {

/// Of one case, or of a small cohort together.
inline constexpr std::size_t usual_samples = 6000;

Map train(CohortFeatures& cohort, const Settings& settings, const Context& context);

/// Fills in the labels' values, units, confidence and quantization error.
void label(const Model& model, const CaseFeatures& features, const Context& context,
           Labels& labels);

/// The features that have a divisor.
std::vector<std::size_t> kept_features(const Map& map);

/// Those of a case, divided. The coarse ones are smoothed first.
Table fine_features(const CaseRows& subject, const Map& map);
Table coarse_features(const CaseRows& subject, const Map& map, const Context& context);

}  // namespace chasm::habitat::adaptive
