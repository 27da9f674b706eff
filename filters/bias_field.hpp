#pragma once

// N4 (Tustison et al. 2010): finds the smooth gain whose removal sharpens an image's histogram.
//
//     const BiasField field = fit_bias_field(image, 2);
//     remove_bias(ImageView(image), field, {}, false, [&](Index3 line, auto corrected) { ... });

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "core/view.hpp"

namespace chasm::filters {

/// The logarithm of the gain: a cube of control points of a cubic B-spline.
using BiasField = std::vector<float>;

inline constexpr int most_bias_levels = 6;

/// The spline has one span along each axis at the first level, and twice as many at each next.
inline int bias_field_side(int levels) {
    return (1 << (levels - 1)) + 3;
}

/// Fits the samples above 0, with a spline that reaches from the first voxel to the last. There
/// must be two or more along each axis. Their mean logarithm is kept. About 20,000 are enough.
BiasField fit_bias_field(const Volume<float>& samples, int levels);

/// The spline reaches from the voxel `first` to the one `extent` further. With the default, those
/// are the image's first and last.
struct FieldPlace {
    Index3 first;
    Index3 extent;
};

/// Hands `take` the image's lines along x in order, each with its start, divided by the gain.
void remove_bias(const ImageView& image, const BiasField& field, FieldPlace place, bool rounds,
                 const std::function<void(Index3, std::span<const double>)>& take);

}  // namespace chasm::filters
