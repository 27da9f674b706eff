#pragma once

// Image filters on a case: as a channel's step, and for descriptors. A filter's x, y and z are
// those of the patient's slices, however a file stores them.

#include "habitat/case_features.hpp"
#include "habitat/prepare.hpp"

namespace chasm::habitat {

/// The response in a box of a part of a grid. Nearest values stand in for gaps, which stay gaps.
/// `texture` has the plane of the slices.
Volume<double> filter_values(const Volume<double>& stored_values, const Box& wanted,
                             filters::ImageFilter filter, const Grid& grid, const Texture& texture,
                             const Context& context);

/// Makes a channel that of a filter of an earlier one.
void derive_by_filter(Channel& channel, std::size_t source, const filters::ImageFilter& filter);

/// A channel, or one of its filters.
struct DescribedImage {
    std::size_t channel;
    /// Null for the channel itself.
    const DescribedFilter* filter;
    /// For CaseFeatures::read_picture().
    int picture;
};

/// Each channel, followed by its filters if any descriptor takes an image. They point into the
/// settings.
std::vector<DescribedImage> described_images(const Settings& settings);

/// How far from the region's box the filters of the descriptors look.
Index3 described_filters_reach(const Grid& grid, const Box& region, const Settings& settings);

/// An image in a box of a PreparedCase's box, as far as that is near the region.
Volume<double> described_values(const PreparedCase& subject, const DescribedImage& image,
                                const Box& box, const Settings& settings, const Context& context);

/// See FeatureLayout.
int further_pictures(const Settings& settings);
void write_further_pictures(const PreparedCase& subject, const Box& picture,
                            const Settings& settings, const Context& context, FeatureSink& sink);

}  // namespace chasm::habitat
