#pragma once

// The image filters that are not separable. All back ends compute them alike, on the CPU.

#include "filters/image_filter.hpp"

namespace chasm::filters {

/// Along each axis that it works on.
Index3 gabor_reach(const ImageFilter& filter, const Spacing& spacing);

// As filter_image().
Volume<double> gabor_response(const Volume<double>& values, const Box& wanted,
                              const ImageFilter& filter, const Spacing& spacing, int threads,
                              const Progress& progress);
Volume<double> simoncelli_response(const Volume<double>& values, const Box& wanted,
                                   const ImageFilter& filter, int threads,
                                   const Progress& progress);

}  // namespace chasm::filters
