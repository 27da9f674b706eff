#pragma once

// A channel's values on the working grid.

#include <functional>

#include "habitat/prepare.hpp"

namespace chasm::habitat {

Volume<double> rounded(Volume<double> values, bool truncates);

/// `values_in(part)` gives those of a part of the box.
template <class Values>
Volume<double> part_by_part(const PreparedCase& working, const Values& values_in) {
    if (working.parts.empty()) {
        return values_in(working.region.box());
    }
    Volume<double> values(working.box.size);
    for (const Box& part : working.parts) {
        copy_box(values_in(part), {{}, part.size}, values, part.start);
    }
    return values;
}

/// Tells of a voxel of a channel whether it lies in the region.
using InRegion = std::function<bool(Index3)>;

/// `map` leads from the working grid to the source's.
Volume<double> interpolated(const ImageView& source, const filters::IndexMap& map,
                            const PreparedCase& working, const Preprocess& settings,
                            const InRegion& in_region, int threads);

}  // namespace chasm::habitat
