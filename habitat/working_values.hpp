#pragma once

// A channel's values on the working grid.

#include <functional>

#include "habitat/prepare.hpp"

namespace chasm::habitat {

Volume<double> rounded(Volume<double> values, bool truncates);

/// Tells of a voxel of a channel whether it lies in the region.
using InRegion = std::function<bool(Index3)>;

/// `map` leads from the working grid to the image's. `first` is applied before interpolating.
Volume<double> interpolated(const Image& image, const filters::IndexMap& map,
                            const PreparedCase& working, const Preprocess& settings,
                            const std::optional<Rescaling>& first, const InRegion& in_region,
                            int threads);

}  // namespace chasm::habitat
