#pragma once

// The method `thresholds`: it cuts some channels' intensities, and each combination of their levels
// is a habitat. The first channel changes slowest, and a value at a cut lies above it.

#include "habitat/clusterer.hpp"

namespace chasm::habitat {

const Clusterer& thresholds_clusterer();

/// Throws UsageError unless the channels' cuts give habitats, and the samples stay in their units.
void validate_cuts(const Settings& settings);

/// Such as "high pet, low adc", for habitat 1 first.
std::vector<std::string> threshold_names(const Settings& settings);

/// For each channel, where a model cuts it.
std::vector<std::vector<double>> cuts_of(const Model& model);

/// Warns of a channel's level that no voxel has. `voxels` has those of each habitat.
void judge_levels(const Model& model, std::span<const double> voxels, const Context& context);

}  // namespace chasm::habitat
