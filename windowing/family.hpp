#pragma once

// A family is a group of voxel features that share their computation, such as the co-occurrence
// features. It is all that the rest of chasm knows of them: a Family names its features, says how
// far they look, and makes the mappers that compute them. habitat/features.cpp lists the families.

#include <cmath>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/execution.hpp"
#include "windowing/levels.hpp"
#include "windowing/window.hpp"

namespace chasm::windowing {

/// Computes the feature maps of one image, a box at a time. The image must outlive it.
class FeatureMapper {
public:
    virtual ~FeatureMapper() = default;

    /// Writes a row of features for each region voxel of `box`, in raster order: the mean over the
    /// steps that have a pair, or NaN where none has. The bits do not depend on the box.
    virtual void compute(const Box& box, std::span<float> rows) = 0;
    /// The same into a table on the card, from row `first` on, and into `rows` unless that is
    /// empty. Returns false, with nothing done, if it does not compute there.
    virtual bool compute_on_card(const Box& /*box*/, gpu::Rows& /*card*/, std::int64_t /*first*/,
                                 std::span<float> /*rows*/) {
        return false;
    }
};

/// What a feature is computed from.
enum class Input : std::uint8_t {
    /// The preprocessed values, without a window.
    values,
    /// Windows of gray levels. It also takes those of LevelSettings::may_round.
    any_levels,
    /// Windows of exactly the levels that were asked for.
    exact_levels
};

/// What `coherence` scaling needs to know of a feature.
enum class Nature : std::uint8_t {
    texture,
    /// A mean of the values, which needs less smoothing than texture does.
    brightness,
    /// It counts equal values, so it changes with the number of voxels in a masked window.
    counting
};

struct FeatureFacts {
    std::string_view name;
    Input input;
    /// The names of the sets that it belongs to.
    std::vector<std::string_view> sets = {};
    /// Whether the mean of its maps of single steps has the bits of its map of all steps.
    bool averages_exactly = false;
    Nature nature = Nature::texture;
    /// Whether it reads the values in its window, beside the levels that say which voxels count.
    bool takes_values = false;
    /// If not, it has one map for a window, and not one for each distance.
    bool takes_distance = true;
    /// Scaling takes a greater value as this one, since that only marks a special case.
    double ceiling = INFINITY;
};

/// Which voxels a region voxel's features depend on.
struct Reach {
    Index3 voxels;
    bool whole_image = false;
};

/// One channel of a case. A mapper's boxes are boxes of `region`.
struct MapSource {
    const Mask& region;
    /// Of the region's size. Empty unless a feature takes levels.
    const LevelImage& levels;
    /// Empty unless a feature takes values. The region's first voxel lies at `start` in them.
    const Volume<double>& values;
    Index3 start;
    double voxel_mm3 = 1;
    /// Is added to the values for energies.
    double energy_shift = 0;
};

/// Why features mean little at some gray levels, and what levels they need.
struct Caveat {
    std::string cause;
    std::string need;

    /// `key` is where the image's levels are set.
    std::string text(const std::string& image, const std::string& key) const {
        return image + ": " + cause + "; set " + key + " to " + need;
    }
};

struct Family {
    std::string_view name;
    /// Raise it whenever the same input would give other bits, so that stored maps are redone.
    int revision;
    /// A set has its features in this order.
    std::vector<FeatureFacts> features;
    Reach (*reach)(const Window& window);
    /// `features` are places in the list above, and become the mapper's columns.
    std::unique_ptr<FeatureMapper> (*make_mapper)(const MapSource& source, const Window& window,
                                                  std::span<const int> features,
                                                  const Execution& execution);
    /// May be null.
    std::vector<Caveat> (*caveats)(const LevelImage& levels, WindowShape shape,
                                   std::span<const int> features) = nullptr;
};

/// Averages maps of single steps, given one after another, leaving NaN out. For features that
/// average exactly, this gives the bits that the back end's mapper gives with all the steps.
void average_directions(std::span<const float> directions, std::span<float> mean, Backend backend);

}  // namespace chasm::windowing
