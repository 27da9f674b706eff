#pragma once

#include <array>

namespace chasm::filters {

inline constexpr int sharpened_bins = 200;
using BiasHistogram = std::array<double, sharpened_bins>;

/// Takes a histogram for a sharper one, blurred by a Gaussian with that full width at half
/// maximum, in bins. Returns for each bin the bin from which its values are expected to have come.
BiasHistogram sharpened(const BiasHistogram& counts, double width);

}  // namespace chasm::filters
