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

/// Where a few extreme values, as of a ratio, dwarf the others: limits to keep them within. There
/// must be some values, and no NaN.
std::optional<std::array<double, 2>> limits_of_wild(std::vector<double> values);

/// Tells the body from what is around it: the values above a tenth of the way from the 2nd
/// percentile to the 98th. In a stripped image that has been standardized, the background is NaN or
/// one value amid the tissue's, and all else is the body.
class Foreground {
public:
    /// The image's, or a sample of them that starts at a corner.
    explicit Foreground(std::vector<double> values);

    bool operator()(double value) const { return value > threshold_ && value != background_; }

    /// The 2nd percentile.
    double low() const { return low_; }

private:
    double low_ = 0;
    double threshold_ = -INFINITY;
    double background_ = NAN;
};

/// As PlacedCase::rescalings, for a case that prepare() takes.
std::vector<std::optional<Rescaling>> whole_image_rescalings(const PlacedCase& subject,
                                                             const Settings& settings,
                                                             const Context& context);

/// From the `first` channel on. Does all of it but what Preprocess::standardizes_region(), which
/// level_channel() does.
void clip_and_normalize(PreparedCase& working, const PlacedCase& subject, const Settings& settings,
                        std::size_t first, const Context& context);

}  // namespace chasm::habitat
