#pragma once

#include "habitat/case.hpp"
#include "io/voxels.hpp"
#include "pipeline/corrections/estimates.hpp"

namespace chasm::pipeline {

/// By N4, from the channel's foreground around the region. Its mean there is 0, so the values keep
/// their scale. Throws Error if there is too little foreground.
BiasField estimate_bias(const habitat::PlacedCase& subject, std::size_t channel);

/// Whether estimate_bias() can have given it for an image on that grid.
bool fits_grid(const BiasField& field, const Grid& grid);

io::Voxels without_bias(const habitat::Image& image, const BiasField& field, bool rounds);

}  // namespace chasm::pipeline
