#pragma once

// One patient's images and mask, as views of the caller's arrays:
//
//     const Case p01{"p01", {{ct_view, ct_grid}, {pet_view, pet_grid}}, Image(mask_view)};
//
// Images with a Grid are matched in physical space, so each may have its own. One without is
// matched voxel by voxel, and must have the first channel's size.

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/view.hpp"
#include "habitat/context.hpp"
#include "habitat/settings.hpp"

namespace chasm::habitat {

/// A region may lose a sliver to the edge of an image, and a little more to voxels without a value.
inline constexpr double most_uncovered_share = 0.05;
inline constexpr double most_missing_share = 0.1;

/// For Image::usual_bin_width.
inline constexpr double suv_bin_width = 0.25;

/// The volumes of a dynamic scan, each of its image's size.
struct Series {
    std::vector<ImageView> volumes;
    /// Rising.
    std::vector<double> times_s;
    /// As Kinetic::baseline, which it overrides. place() finds it if both are 0.
    int baseline = 0;
};

struct Image {
    /// As a first channel, it has voxels of 1 mm.
    Image(ImageView view) : values(view), grid{view.size()}, has_geometry(false) {}
    /// The grid must have the view's size.
    Image(ImageView view, const Grid& where) : values(view), grid(where), has_geometry(true) {}

    ImageView values;
    Grid grid;
    bool has_geometry;
    /// What messages call it, such as its file. Empty: its channel, or "the mask".
    std::string name;
    /// From a registration: the point of this image, in LPS millimetres, that matches each point of
    /// the first channel.
    std::optional<filters::IndexMap> motion;
    /// For its region features, where nothing else bins its values. 0: none is known.
    double usual_bin_width = 0;
    /// For a part of an image: whether the rest has a value that is not whole.
    bool has_fractions = false;
    /// In its file, which PyRadiomics' conventions cast interpolated values to. Unset: that of
    /// `values`.
    std::optional<VoxelType> stored_type = std::nullopt;
    /// For kinetic maps. `values` then show the anatomy, such as the mean over time.
    Series series = {};

    bool is_whole() const { return !has_fractions && values.all_whole(); }

    /// Whether it has a voxel size of its own, and not only the 1 mm of a picture or an array.
    bool has_spacing() const { return has_geometry || grid.spacing != Grid{}.spacing; }
};

struct Case {
    std::string id;
    /// In the order of Settings::channels, less the derived ones.
    std::vector<Image> channels;
    /// Its voxels that are not 0 are the region. Unset: the whole image is.
    std::optional<Image> mask = std::nullopt;
    /// Whatever keeps the views' memory alive, if the caller does not.
    std::shared_ptr<const void> owner = nullptr;
    /// A mask of the tissue that Baseline::reference means.
    std::optional<Image> reference = std::nullopt;
    /// To go on with, where they would throw Error.
    Doubts accepted = {};
};

/// A value v becomes (clamp(v, low, high) - centre) / scale, then within `most` of 0, times
/// `factor`.
struct Rescaling {
    double low = -INFINITY;
    double high = INFINITY;
    double centre = 0;
    double scale = 1;
    double most = INFINITY;
    double factor = 1;

    double operator()(double value) const {
        return std::isfinite(value)
                   ? std::clamp((std::clamp(value, low, high) - centre) / scale, -most, most) *
                         factor
                   : value;
    }
};

/// A case with its mask brought onto the first channel's grid.
struct PlacedCase {
    std::vector<Image> channels;
    /// Holds the region with a voxel around it, as far as the grid goes.
    Box region_box;
    Mask region;
    std::shared_ptr<const void> owner;
    /// Like the region. Empty unless the settings use it.
    Box reference_box = {};
    Mask reference = {};
    Doubts accepted = {};
    /// Of the mask, outside the image.
    double lost_share = 0;
    /// Where the mask has a grid of its own and the case is to be resampled: the region as it was
    /// drawn, so that it is interpolated only once. Empty otherwise.
    Mask drawn = {};
    filters::IndexMap to_drawn = {};

    /// What Settings::resampling_for() gave.
    Resampling resample_mm = std::nullopt;
    /// With PyRadiomicsSettings::pad_distance: the first and the last working voxel of that box, in
    /// mm.
    std::optional<std::array<std::array<double, 3>, 2>> seen_by_filters = std::nullopt;

    /// For a case whose images have been cut down: its working grid, and for each channel what the
    /// whole image gave, if that is its baseline.
    std::optional<filters::Respaced> working = std::nullopt;
    std::vector<std::optional<Rescaling>> rescalings = {};
};

/// Throws Error if the mask's region misses the image.
PlacedCase place(Case subject, const Settings& settings, const Context& context = {});

/// From the voxels of one image to those of another: through physical space, or by index where
/// either has no geometry. Only `to` may have a motion.
filters::IndexMap map_onto(const Image& from, const Image& to);

/// For messages.
std::string grid_text(const Grid& grid);

}  // namespace chasm::habitat
