#pragma once

// Step 1. prepare() resamples a case onto its working grid, derives channels, drops voxels from the
// region and normalizes, as the settings ask. It copies only the region's box and a margin. Two
// settings are defined over the whole image, and take all of it: `linear` levels, and the feature
// chi_square.

#include "core/mosaic.hpp"
#include "habitat/case.hpp"
#include "habitat/curves.hpp"
#include "habitat/on_grid.hpp"

namespace chasm::habitat {

inline constexpr double usual_context_mm = 15;

struct PreparedChannel {
    /// Not yet standardized over the region.
    Volume<double> values;
    /// Of the image that it came from.
    std::string name;
    filters::IndexMap to_source;
    /// Only where rescaled values no longer tell it.
    Mask out_of_range = {};
    /// See Image.
    double usual_bin_width = 0;
};

/// The part of a case, on the working grid, that features and pictures need. It owns its memory.
struct PreparedCase {
    Grid grid;
    Grid input_grid;
    /// The part of the grid that it has. `region` and the channels' values cover `mosaic` of that,
    /// which is the box itself unless lesions lie far apart.
    Box box;
    Mask region;
    std::vector<PreparedChannel> channels;
    InputRegion input_region = {};
    Mosaic mosaic = Mosaic();
    /// How far from the region the values reach, and windows may.
    Index3 margin = {};
    Index3 window_margin = {};
    /// The region before `range` and `outlier_sigma` dropped voxels. Empty without them.
    Mask outline = {};
    /// 15 mm, or the widest ring.
    double context_mm = usual_context_mm;
    Doubts accepted = {};
    /// Of the mask: what lies outside an image, or has no value.
    double lost_share = 0;
    bool has_spacing = true;
    /// In the grid: around the mask, and what filters take for the whole image.
    Box region_box = {};
    Box seen_by_filters = {};
    /// One for each series.
    std::vector<TimeCourse> courses = {};

    /// The region's box with its context, in the grid.
    Box picture() const;
    /// Gives `region`, `outline` and the values the whole box, with 0 away from the lesions.
    void unpack();
};

/// Along each axis, the voxels of that much context.
Index3 picture_margin(const Grid& grid, double mm = usual_context_mm);

/// Throws Error if no voxel of the region is left, or if the working grid does not fit the memory.
PreparedCase prepare(PlacedCase subject, const Settings& settings, const Context& context = {});

inline PreparedCase prepare(const Case& subject, const Settings& settings,
                            const Context& context = {}) {
    return prepare(place(subject, settings, context), settings, context);
}

/// Along each axis, how many voxels around a region prepare() may read of a channel that lies on
/// the first one's grid.
Index3 source_margin(const Grid& grid, const Box& region, const Settings& settings);
/// The same without what normalizing and a spline take in.
Index3 needed_source_margin(const Grid& grid, const Box& region, const Settings& settings);

filters::Respaced working_grid(const PlacedCase& subject, const Settings& settings);

/// How much is kept around the region: 15 mm, or the widest ring.
double context_mm(const Settings& settings);

/// One prepared case can serve several choices of features. Throws UsageError for one that would
/// look beyond its box.
void require_prepared_for(const PreparedCase& subject, const Settings& settings);

/// Gives the region's values the mean 0 and the deviation 1.
void normalize(Volume<double>& values, const Mask& region);

/// As windowing::assign_levels_on(), with the texture's levels and its fence.
windowing::LevelImage levels_for(const Volume<double>& values, const Mask& region,
                                 const Texture& texture, Index3 reach, const Execution& execution);

/// Standardizes a channel over the region if it is to be. If it has texture features, assigns its
/// levels within `reach` of the region.
windowing::LevelImage level_channel(PreparedCase& subject, std::size_t channel,
                                    const Settings& settings, Index3 reach,
                                    const Context& context = {});

}  // namespace chasm::habitat
