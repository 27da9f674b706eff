#pragma once

// Where Conventions::pyradiomics prepare and bin a case otherwise. They follow its documentation
// and its outputs.

#include "habitat/prepare.hpp"
#include "habitat/working_values.hpp"

namespace chasm::habitat {

/// Keeps the spacing across a mask of one slice, and sets the case's `seen_by_filters`.
void place_as_pyradiomics(PlacedCase& placed, const Image& mask, const Settings& settings);

/// As interpolated(). Values are cast to the image's stored type, and the first channel has 0
/// beyond the image.
Volume<double> interpolated_as_pyradiomics(const PlacedCase& subject, std::size_t channel,
                                           const filters::IndexMap& map,
                                           const PreparedCase& working, const Settings& settings,
                                           const InRegion& in_region, const Context& context);

/// Unlike filters::covers(), it leaves out an image's far faces.
bool itk_covers(Index3 size, const std::array<double, 3>& at);

/// For Preprocess::normalizes_first.
Rescaling first_rescaling(const ImageView& image, const Settings& settings, const Context& context);

/// Whether the whole region's shape is that from before `range`, which its features then keep.
bool keeps_outline(const Settings& settings);

/// That outline, cut to the box of what is left of it, in the case's whole box.
Mask kept_outline(const PreparedCase& subject);

/// The levels of one region, whose bins start at its own minimum, with NumPy's edges. The region
/// covers the box of the values that begins at `start`.
windowing::LevelImage pyradiomics_levels(const Volume<double>& values, Index3 start, Mask region,
                                         const windowing::LevelSettings& bins);

}  // namespace chasm::habitat
