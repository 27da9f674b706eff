#pragma once

#include "habitat/case.hpp"
#include "pipeline/corrections/estimates.hpp"

namespace chasm::pipeline {

/// Of a channel onto the first, around the region. Where the search makes the match worse, or
/// cannot run, the result moves nothing and has a doubt.
Registration register_channel(const habitat::PlacedCase& subject, std::size_t channel, bool affine,
                              const habitat::Context& context);

/// A transform_NAME.tfm for each registration, as ITK and 3D Slicer read it.
void write_transforms(const std::filesystem::path& folder, const Estimates& estimates);
void remove_transforms(const std::filesystem::path& folder, const Estimates& estimates);

}  // namespace chasm::pipeline
