#pragma once

#include <vector>

#include "core/execution.hpp"
#include "som/samples.hpp"
#include "som/settings.hpp"

namespace chasm::som {

/// Past this, solving for all principal axes would take seconds, and only two are sought.
inline constexpr int most_features_for_all_axes = 768;

/// The weights that training starts from, a row for each unit.
std::vector<float> starting_weights(const SampleSource& source, const FeatureSummary& summary,
                                    const Settings& settings, int threads,
                                    const Progress& progress = ignore_progress);

}  // namespace chasm::som
