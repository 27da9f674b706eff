#pragma once

// Clips and rescales channels by the statistics of other voxels than the region's, so that a lesion
// keeps its contrast to the tissue around it.

#include "habitat/prepare.hpp"

namespace chasm::habitat {

struct Spread {
    double mean;
    double deviation;
};

Spread spread_in(const Mask& region, const Volume<double>& values);

/// The values above it are an image's foreground: a tenth of the way from the 2nd percentile to the
/// 98th. Unlike Otsu's threshold, that keeps dark tissue. It reorders the values, which are finite.
double foreground_threshold(std::vector<double>& values);

/// Does all of it but what Preprocess::standardizes_region(), which level_channel() does.
void clip_and_normalize(PreparedCase& working, const PlacedCase& subject, const Settings& settings,
                        const Context& context);

}  // namespace chasm::habitat
