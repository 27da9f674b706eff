#pragma once

// A case cut down to what its features need, for work that prepares it many times.

#include "habitat/case.hpp"

namespace chasm::habitat {

/// Owns a part of each channel, and has what prepare() would take from the rest: the working grid
/// and the statistics that normalize it. Its features lie on the whole case's grid. They are the
/// same, but for about 1e-5 of the contrast where a spline interpolates.
PlacedCase excerpt_of(PlacedCase subject, const Settings& settings, const Context& context);

}  // namespace chasm::habitat
