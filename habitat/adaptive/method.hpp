#pragma once

// The method `adaptive`, which docs/adaptive.md describes.

#include "habitat/adaptive/case_rows.hpp"
#include "habitat/predict.hpp"

namespace chasm::habitat::adaptive {

Map train(CohortFeatures& cohort, const Settings& settings, const Context& context);

/// Fills in the labels' values, units, confidence and quantization error.
void label(const Model& model, const CaseFeatures& features, const Context& context,
           Labels& labels);

/// The adjusted Rand index of neighboring slices, when the odd and the even ones are labelled
/// apart. NaN without enough neighbors, or borders, to compare.
double split_agreement(const Model& model, const CaseFeatures& features, const Context& context);

/// The features that have a divisor, by their names, so that the channels' order changes no sum.
std::vector<std::size_t> kept_features(const Map& map);

/// Those of a slab, divided. The coarse ones are smoothed first, which takes that margin.
Table fine_features(const Slab& slab, const Map& map);
Table coarse_features(const Slab& slab, const Map& map, const Context& context);
int coarse_margin(const CaseRows& subject, const Map& map);

}  // namespace chasm::habitat::adaptive
