#pragma once

// The part of describe() that measures the images in each habitat and lesion.

#include "habitat/describe.hpp"
#include "habitat/filtered.hpp"

namespace chasm::habitat {

haralick::Aggregation aggregation_for(const Channel& channel, const Settings& settings);

/// The co-occurrence features of the whole region and its habitats, in one more channel.
void add_region_features(const Labels& labels, const CaseFeatures& features, int channel,
                         const Settings& settings, const Context& context, RegionSummary& whole);

/// Settings::descriptors. The labels and features may be a mosaic of the lesions; the shapes of the
/// whole region and its habitats are those in `unmoved`.
void add_descriptors(const Labels& labels, const Volume<std::uint8_t>& unmoved,
                     const CaseFeatures& features, const Settings& settings, const Context& context,
                     Description& description);

/// A habitat's voxels, or with 0 those of any label.
Mask with_label(const Volume<std::uint8_t>& labels, int habitat);

/// Nothing where the descriptors take the channel's own levels.
std::optional<windowing::LevelSettings> descriptor_bins(const FeatureLayout& layout,
                                                        const DescribedImage& image,
                                                        const Settings& settings);

}  // namespace chasm::habitat
