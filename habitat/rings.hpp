#pragma once

#include "habitat/describe.hpp"

namespace chasm::habitat {

/// One for each of Settings::rings_mm. Throws Error if the features' picture is too small for them.
/// Lesions that are moved together stay `lesion_margin` apart.
std::vector<RingSummary> describe_rings(const Labels& labels, const CaseFeatures& features,
                                        const Settings& settings, Index3 lesion_margin,
                                        const Context& context);

}  // namespace chasm::habitat
