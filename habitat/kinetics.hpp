#pragma once

// Maps of how each voxel of a dynamic scan takes up the contrast. They are computed on the scan's
// own grid, and then interpolated as an image is. docs/dce.md defines them.

#include "habitat/prepare.hpp"

namespace chasm::habitat {

/// Checks each series that the settings use, and gives it its baseline. Throws Error if its times
/// do not fit, or if its region shows no arrival.
void settle_series(PlacedCase& subject, const Settings& settings);

/// Of a derived channel, on the prepared case's mosaic. NaN where it is undefined.
Volume<double> kinetic_values(const PlacedCase& subject, const PreparedCase& working,
                              const Settings& settings, std::size_t channel,
                              const Context& context);

TimeCourse time_course(const PlacedCase& subject, const PreparedCase& working, std::size_t channel);

}  // namespace chasm::habitat
