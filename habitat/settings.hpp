#pragma once

// Everything that decides which habitats are found. The defaults are the program's, and
// docs/configuration.md explains each field under the key that its comment names:
//
//     Settings settings;
//     settings.channels = {{.name = "ct", .features = {"pair"}},
//                          {.name = "pet", .features = {"intensity"}}};
//     settings.clustering.habitats = 3;

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clustering/descriptors.hpp"
#include "clustering/habitats.hpp"
#include "clustering/supervoxels.hpp"
#include "filters/image_filter.hpp"
#include "filters/resample.hpp"
#include "haralick/region.hpp"
#include "som/scaling.hpp"
#include "som/settings.hpp"

namespace chasm::habitat {

/// "preprocess.normalize_over": the voxels whose statistics clip and normalize a channel.
enum class Baseline : std::uint8_t { region, foreground, image, reference };

/// "modality"
enum class Modality : std::uint8_t { ct, pet, mr, adc, other };

/// "preprocess.range_mode": the range counts in the channel's unit, in shares of the region's
/// maximum, or in deviations from its mean.
enum class RangeMode : std::uint8_t { absolute, relative, sigma };

/// "preprocess", as far as it can differ between channels.
struct Preprocess {
    filters::Interpolation interpolation = filters::Interpolation::linear;
    /// Unset: after interpolation, if the source's values are whole.
    std::optional<bool> round = std::nullopt;
    std::array<double, 2> range{-INFINITY, INFINITY};
    std::optional<double> outlier_sigma = std::nullopt;
    bool normalize = false;
    /// Rounding goes towards 0, and not to the nearest.
    bool truncate = false;
    Baseline baseline = Baseline::region;
    /// Normalizing divides by the mean, in place of standardizing.
    bool by_mean = false;
    std::optional<std::array<double, 2>> clip_percentiles = std::nullopt;
    /// With `by_mean` over the foreground: values and the mean count from the image's background.
    bool from_background = false;
    /// "auto" for `normalize` and `range`. settle() keeps each only for its modality.
    bool normalizes_mr = false;
    bool drops_foreign_tissue = false;
    /// With another mode than `absolute`, `own_range` stands for `range`.
    RangeMode range_mode = RangeMode::absolute;
    std::array<double, 2> own_range{-INFINITY, INFINITY};
    /// As in PyRadiomics: z-scores over the image, before interpolation and `range`.
    bool normalizes_first = false;

    /// That says nothing about a case, so pictures and tables keep the values from before it.
    bool standardizes_region() const {
        return normalize && !by_mean && baseline == Baseline::region;
    }
    /// Whether pictures and tables have other values than `range` saw.
    bool rescales() const {
        return clip_percentiles || (normalize && !standardizes_region() && !normalizes_first);
    }
    bool takes_statistics() const { return normalize || clip_percentiles; }
};

/// "kinetic.map"; docs/dce.md defines them.
enum class KineticMap : std::uint8_t {
    peak_enhancement,
    time_to_peak,
    wash_in,
    wash_out,
    area,
    early_enhancement,
    signal_enhancement_ratio
};

/// "kinetic"
struct Kinetic {
    KineticMap map = KineticMap::peak_enhancement;
    /// The volumes before the contrast arrives. 0: as many as each case shows.
    int baseline = 0;
};

/// "formula": a channel that has no image, and is computed voxel by voxel from earlier channels.
struct Derivation {
    /// Their places among the channels.
    std::vector<std::size_t> sources;
    /// From a box of each source to that box of the result, with NaN where that is undefined.
    /// Several threads may call it at once.
    std::function<Volume<double>(const std::vector<Volume<double>>&)> compute;

    /// Whether it takes its sources as they are analyzed, after normalizing. So then do all later
    /// channels.
    bool follows_preprocessing = false;

    /// In place of `compute`: a map of the Series of its only source.
    std::optional<Kinetic> kinetic = std::nullopt;

    /// `values_of(place)` gives a source.
    template <class Values>
    Volume<double> of(const Values& values_of) const {
        std::vector<Volume<double>> values(sources.size());
        std::ranges::transform(sources, values.begin(), values_of);
        return compute(values);
    }
};

struct Context;

/// What is done to a channel's values on the working grid, such as a filter.
struct ChannelStep {
    /// Along each axis, how many voxels around a box of the grid its values depend on.
    std::function<Index3(const Grid&, const Box&)> reach;
    /// From a box of values to the same box. Near a face of the box the result counts only where
    /// that is the grid's. Several threads may call it at once.
    std::function<Volume<double>(Volume<double>, const Grid&, const Context&)> apply;
    bool needs_spacing = false;
};

/// Where no unit gives a width, IBSI advises a number of bins over the region's range.
inline constexpr windowing::LevelSettings usual_bins{.mode = windowing::LevelMode::bin_count,
                                                     .count = 32};

/// One of "filters": an image whose descriptors are wanted beside the channel's own.
struct DescribedFilter {
    /// In its columns, such as "wavelet_llh".
    std::string name;
    filters::ImageFilter filter;
    windowing::LevelSettings bins = usual_bins;
};

/// "preprocess.resample_mm": along x, y and z; unset keeps an axis, or the whole grid.
using Resampling = std::optional<std::array<std::optional<double>, 3>>;

/// The spacing that "auto" gives a cohort, and then its model's new cases.
struct CommonGrid {
    /// Along an Upright's x, y and z. 0: there is none.
    std::array<double, 3> mm{};
    /// Whether the training cases differed enough to matter. If not, cases near it keep their own.
    bool is_exact = false;
};

/// "haralick": the windows and gray levels of a channel's texture features, of every family.
struct Texture {
    /// Each window is taken with each distance.
    std::vector<int> windows{9};
    std::vector<int> distances{1};
    /// Unset: a square in each image's own slice plane.
    std::optional<windowing::WindowShape> shape = std::nullopt;
    /// The directions, as angles in the plane or as steps along the image's axes. Neither: all.
    std::vector<int> angles = {};
    std::vector<Index3> steps = {};
    bool symmetric = true;
    windowing::Padding padding = windowing::Padding::symmetric;
    bool masked = false;
    windowing::LevelSettings levels = {};
    /// Ends names with window and distance, as in contrast__w9_d1, even if there is only one.
    bool names_scale = false;
    /// "aggregation": one matrix of all directions, in place of averaging the features of each.
    bool merged = false;
    /// "window_mm": unless it is empty, it takes the place of `windows`.
    std::vector<double> windows_mm = {};
    /// See windowing::Window and windowing::MapSource.
    std::vector<int> offsets = {};
    double energy_shift = 0;
    /// "levels.fence": bins of `bin_count` end this many interquartile ranges beyond the region's
    /// quartiles.
    std::optional<double> fence = std::nullopt;

    /// "plane": "file". Without a shape or a thick axis, the plane is then xy, and not the axial
    /// one.
    bool follows_file = false;

    /// That of 2D windows, and for cubes that of the slices.
    windowing::WindowShape plane_on(const Grid& grid) const;
    /// One for each window and distance, window by window. Throws Error where `windows_mm` spans
    /// too many voxels.
    std::vector<windowing::Window> scales_on(const Grid& grid) const;
    windowing::Window widest_on(const Grid& grid) const;
    /// For region features, with the first distance.
    haralick::RegionSettings region_on(const Grid& grid) const;
};

/// "clustering.cuts": where the method `thresholds` divides a channel's intensities.
struct Cuts {
    enum class Rule : std::uint8_t { given, otsu, median };

    Rule rule = Rule::given;
    /// With `given`, rising. Without any, the channel is not cut.
    std::vector<double> values = {};

    int levels() const { return rule == Rule::given ? static_cast<int>(values.size()) + 1 : 2; }
};

/// A source, which is an image or a derivation, and then its steps.
struct Channel {
    /// Starts the names of its features. May be empty for the only channel.
    std::string name = {};
    /// Features and sets of them; see habitat/features.hpp.
    std::vector<std::string> features{"chasm"};
    Preprocess preprocess = {};
    Texture texture = {};
    /// "weight": multiplies its scaled features.
    double weight = 1;
    /// "scaling.center_cases": takes each case's median from each of its features.
    bool center_cases = false;
    /// "descriptor_bin_width". Unset: descriptors take the levels of `texture`.
    std::optional<double> descriptor_bin_width = std::nullopt;
    std::optional<Derivation> derivation = std::nullopt;
    std::vector<ChannelStep> steps = {};
    /// Unset: as the training cases' files say, if they do.
    std::optional<Modality> modality = std::nullopt;
    std::vector<DescribedFilter> described_filters = {};
    /// "auto" for `descriptor_bin_width`: whole values are binned too, by their modality.
    bool bins_by_modality = false;
    Cuts cuts = {};
};

/// A channel's config key, for messages.
std::string key_in(const Channel& channel, const std::string& key);

/// "study.balance": whether each voxel or each case counts the same in training.
enum class Balance : std::uint8_t { voxels, cases };

/// "clustering.assign": a voxel takes the habitat of its best matching unit, or the nearest
/// centroid.
enum class Assign : std::uint8_t { unit, centroid };

/// "clustering.method"
enum class Method : std::uint8_t { som_ward, kmeans, gmm, adaptive, thresholds };

/// "scaling"
struct ScalingSettings {
    som::ScalingMethod method = som::ScalingMethod::robust;
    bool per_case = false;
    double smooth_mm = 0;
    std::optional<double> fence = std::nullopt;
};

/// "conventions": whose definitions hold where the two differ; see docs/pyradiomics.md.
enum class Conventions : std::uint8_t { ibsi, pyradiomics };

/// "pyradiomics": those of its settings that only its conventions have.
struct PyRadiomicsSettings {
    std::optional<int> pad_distance = std::nullopt;
    double normalize_scale = 1;
    std::optional<double> remove_outliers = std::nullopt;
    bool resegment_shape = false;
};

struct Settings {
    /// One for each image of a case, and then the derived ones. The first sets the grid.
    std::vector<Channel> channels{Channel{}};
    Resampling resample_mm = std::nullopt;
    /// Without `resample_mm`: whether settle() gives the cases a common grid.
    bool seeks_common_grid = true;
    filters::Interpolation mask_interpolation = filters::Interpolation::linear;

    ScalingSettings scaling = {};
    /// The config's "seed" is the seed of both `som` and `clustering`.
    som::Settings som = {};
    /// "som.max_samples". Unset: all.
    std::optional<std::int64_t> max_samples = 2000000;
    clustering::Settings clustering = {};
    /// "clustering.min_component" and "clustering.small_components"
    std::int64_t min_component = 0;
    clustering::SmallPieces small_pieces = clustering::SmallPieces::merge;

    bool region_features = true;
    /// Unset: 2.5D merged with 2D windows, and 3D merged with cubes.
    std::optional<haralick::Aggregation> region_aggregation = std::nullopt;

    Balance balance = Balance::voxels;
    Assign assign = Assign::unit;
    /// "preprocess.align"
    filters::Alignment alignment = filters::Alignment::centre;
    /// Features and sets of them for each habitat and lesion; see habitat/radiomics.hpp.
    std::vector<std::string> descriptors = {};
    /// Whether 15 mm around the region are kept for pictures. It is no config key.
    bool surroundings = true;
    /// All but the first take nothing of `som` but its seed, and of `clustering` only the habitats,
    /// the restarts and the seed. `adaptive` draws, scales and smooths its own samples, and
    /// `thresholds` takes the channels' `cuts` of unscaled ones.
    Method method = Method::som_ward;
    std::optional<clustering::SupervoxelSettings> supervoxels = std::nullopt;
    std::vector<double> rings_mm = {};
    CommonGrid common_grid = {};
    Conventions conventions = Conventions::ibsi;
    PyRadiomicsSettings pyradiomics = {};

    bool as_pyradiomics() const { return conventions == Conventions::pyradiomics; }

    /// `resample_mm`, or else what brings an image to the common grid.
    Resampling resampling_for(const Grid& grid) const;

    bool gives_confidence() const {
        return method == Method::som_ward ? assign == Assign::centroid
                                          : method != Method::thresholds;
    }

    bool weighs_by_coherence() const {
        return scaling.method == som::ScalingMethod::coherence || method == Method::adaptive;
    }

    std::size_t image_count() const {
        return std::ranges::count(channels, false,
                                  [](const Channel& own) { return own.derivation.has_value(); });
    }
    /// Whether a kinetic map is made of that channel, whose image then needs a Series.
    bool is_series(std::size_t channel) const {
        return std::ranges::any_of(channels, [=](const Channel& own) {
            return own.derivation && own.derivation->kinetic &&
                   own.derivation->sources.front() == channel;
        });
    }
    /// Whether preprocessing drops voxels from the region by their values.
    bool resegments() const {
        return std::ranges::any_of(channels, [](const Channel& own) {
            return own.preprocess.outlier_sigma || own.preprocess.drops_foreign_tissue ||
                   own.preprocess.range != Preprocess{}.range ||
                   own.preprocess.range_mode != RangeMode::absolute;
        });
    }
    /// Whether some channel takes the statistics of those voxels.
    bool uses(Baseline baseline) const {
        return std::ranges::any_of(channels, [=](const Channel& own) {
            return own.preprocess.takes_statistics() && own.preprocess.baseline == baseline;
        });
    }
};

/// The recipes of these names, for channels of those.
Settings adaptive_recipe(const std::vector<std::string>& channels = {""});
Settings coherent(const std::vector<std::string>& channels = {""});
/// It lacks the channels' `cuts`.
Settings thresholds_recipe(const std::vector<std::string>& channels = {""});

/// Each throws UsageError for settings that no image could be analyzed with.
void validate(const Channel& channel);
void validate(const Settings& settings);

}  // namespace chasm::habitat
