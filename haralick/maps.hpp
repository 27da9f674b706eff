#pragma once

// Co-occurrence features at every voxel of a region:
//
//     const Settings settings{{.side = 5}};
//     const LevelImage levels = assign_levels(image, region, {}, settings.reach());
//     const std::vector<float> rows = compute_features(levels, settings, execution);

#include <memory>
#include <span>
#include <vector>

#include "core/execution.hpp"
#include "haralick/settings.hpp"
#include "windowing/family.hpp"
#include "windowing/levels.hpp"

namespace chasm::haralick {

using windowing::average_directions;
using windowing::FeatureMapper;

/// Computes the maps a box at a time. The image must outlive it.
std::unique_ptr<FeatureMapper> make_feature_mapper(const LevelImage& image,
                                                   const Settings& settings,
                                                   const Execution& execution);

/// The rows of the whole region.
std::vector<float> compute_features(const LevelImage& image, const Settings& settings,
                                    const Execution& execution);

/// Whether average_directions() gives the bits of a mapper with all steps. It does not for derived
/// features, nor for the two means, which a mapper averages more precisely than floats allow.
bool averages_exactly(Feature feature);

windowing::Family co_occurrence_family();

}  // namespace chasm::haralick
