#pragma once

// Step 3. train_map() draws training voxels from the cases' features, scales and smooths them, and
// trains the self-organizing map, or k-means or a mixture. cluster_units() groups its units into
// habitats. For images in memory, fit() in habitat/habitat.hpp does both.

#include <set>

#include "habitat/adaptation.hpp"
#include "habitat/case_features.hpp"
#include "habitat/channel_values.hpp"
#include "habitat/context.hpp"
#include "habitat/settings.hpp"
#include "som/mixture.hpp"
#include "som/train.hpp"

namespace chasm::habitat {

/// Of the method `thresholds`. Those of one feature stand together, rising.
struct Cut {
    int feature = 0;
    double value = 0;
};

struct Map {
    int rows = 0;
    int columns = 0;
    std::vector<std::string> feature_names;
    /// With `per_case` it only names the method.
    som::Scaling scaling;
    som::TrainedMap trained;
    /// x, y and z for each training case; empty for a table.
    std::vector<double> training_spacing;
    /// With `coherence` scaling, for each feature: its coherence in the training cases, and how
    /// many voxels smoothing averages unless `smooth_mm` is set.
    std::vector<double> coherence = {};
    std::vector<double> smoothing_voxels = {};
    /// What each feature is divided by after smoothing, for its coherence and its channel's weight;
    /// with 0 it becomes 0. Empty if neither applies.
    std::vector<double> divisors = {};
    /// With k-means or a mixture, the units are the habitats' centres, and these are up to 4,096
    /// scaled samples in a random order, on which other counts are tried.
    std::vector<float> survey = {};
    /// Likewise, as clustering::Habitats has them.
    std::vector<double> count_scores = {};
    som::Mixture mixture = {};
    /// Only of the method `adaptive`, whose units are the habitats' centres too.
    Adaptation adaptation = {};
    std::vector<Cut> cuts = {};
};

/// What a channel's values are. Each is empty where it is unknown.
struct ChannelKind {
    /// DICOM's code, such as "CT", or "ADC".
    std::string modality;
    std::string unit;
    /// Of its image's own grid, along an Upright's axes.
    std::array<double, 3> spacing{};
    /// Of the region's values as they come: the median and the interquartile range.
    double median = 0;
    double width = 0;
    /// Whether some are negative, as those of an MR image are not.
    bool is_signed = false;
    /// Whether, as HU, they would be a soft-tissue lesion's with some fat, air or bone.
    bool looks_mixed = false;
};

/// How much a channel's cases differ, as robust deviations.
struct ChannelScatter {
    double of_median = 0;
    double of_log_width = 0;
};

/// What new cases are compared with.
struct TrainingFacts {
    /// For each channel that has an image. Its numbers are medians over the cases.
    std::vector<ChannelKind> channels;
    bool had_masks = false;
    /// CaseFacts::scan of each training case.
    std::set<std::string> scans = {};
    std::vector<ChannelScatter> scatters = {};
    std::int64_t cases = 0;
    CommonGrid grid = {};
};

/// What a habitat is like in a cohort.
struct HabitatProfile {
    /// Those that have it.
    std::int64_t cases = 0;
    /// The mean over all.
    double share = NAN;
    /// For each channel, the medians over the cases that have it.
    std::vector<ValueSummary> values = {};
};

/// All that labelling a new case takes.
struct Model {
    Settings settings;
    Map map;
    clustering::Habitats habitats;
    TrainingFacts training = {};
    /// Habitat 1 first. Empty until the training cases have been labelled.
    std::vector<HabitatProfile> profile = {};
};

/// The features of the training cases. Training goes through them
/// two to five times; if the samples exceed the memory and are not stored, also for
/// each epoch.
class CohortFeatures {
public:
    virtual ~CohortFeatures() = default;

    virtual std::size_t size() const = 0;
    /// The context's threads may call it at once.
    virtual SharedFeatures open(std::size_t index, const Context& context) = 0;
    /// A copy, outside memory, of samples that exceed it. Null if there is no place for one.
    virtual std::unique_ptr<som::SampleSource> store(const som::SampleSource& /*samples*/) {
        return nullptr;
    }
};

Map train_map(CohortFeatures& cohort, const Settings& settings, const Context& context = {});

/// For a table that is no image: a row for each sample, and a column for each name.
Map train_map(std::span<const float> table, const std::vector<std::string>& names,
              const Settings& settings, const Context& context = {});

/// `known_tree` saves time: the merges of earlier habitats of this map, with the same weighting.
clustering::Habitats cluster_units(const Map& map, const Settings& settings,
                                   const Context& context = {},
                                   std::vector<clustering::Merge> known_tree = {});

/// Throws Error unless a map of that many features fits the memory. train_map() starts with it.
void require_room_for_map(const Settings& settings, std::size_t features, const Context& context);

/// For a method's training. They throw Error for features that are not the map's, and for no
/// sample.
void require_features(const FeatureLayout& layout, const Map& map);
void require_samples(std::int64_t count);

/// How many samples training holds in memory. More are streamed, with the same result.
std::int64_t samples_that_fit(int features, const Context& context);

}  // namespace chasm::habitat
