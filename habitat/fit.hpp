#pragma once

// Step 3. train_map() draws training voxels from the cases' features, scales and smooths them, and
// trains the self-organizing map, or k-means or a mixture. cluster_units() groups its units into
// habitats. For images in memory, fit() in habitat/habitat.hpp does both.

#include "habitat/case_features.hpp"
#include "habitat/case_map.hpp"
#include "habitat/context.hpp"
#include "habitat/settings.hpp"
#include "som/mixture.hpp"
#include "som/train.hpp"

namespace chasm::habitat {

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
};

/// All that labelling a new case takes.
struct Model {
    Settings settings;
    Map map;
    clustering::Habitats habitats;
};

/// The features of the training cases, of which only one is in use at a time. Training goes through
/// them in order, two to five times; if the samples exceed the memory and are not stored, also for
/// each epoch.
class CohortFeatures {
public:
    virtual ~CohortFeatures() = default;

    virtual std::size_t size() const = 0;
    /// Valid until another case is opened.
    virtual const CaseFeatures& open(std::size_t index) = 0;
    /// The case's PlacedCase::digest(). Asked only beyond `max_samples`.
    virtual std::string digest(std::size_t index) = 0;
    /// A copy, outside memory, of samples that exceed it. Null if there is no place for one.
    virtual std::unique_ptr<som::SampleSource> store(const som::SampleSource& /*samples*/) {
        return nullptr;
    }
    /// Goes through the cases. Work that runs elsewhere must have a copy of all memory to itself.
    virtual void for_each(const CaseMap& map) {
        for (std::size_t index = 0; index < size(); ++index) {
            map.take(index, map.work(index));
        }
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

/// For k-means and mixtures: a map of the survey for each count from 2 to 10 that it allows.
std::vector<Map> maps_for_counts(const Map& map, const Settings& settings,
                                 const Context& context = {});
/// On the survey of one of those.
clustering::CountEvidence evidence_of(const Map& map);

/// What the search for the map's best matching units takes.
som::Settings search_settings(const Map& map, const Settings& settings);

/// For rows that are scaled as the map's samples were. A mixture's is the likeliest component.
std::vector<std::int32_t> best_units(const Map& map, const Settings& settings,
                                     std::span<const float> rows, const Execution& execution);

/// Throws Error unless a map of that many features fits the memory. train_map() starts with it.
void require_room_for_map(const Settings& settings, std::size_t features, const Context& context);

/// Like family_revisions(), for what makes a map of that many features.
std::string map_revisions(const Settings& settings, std::size_t features);

/// How many samples training holds in memory. More are streamed, with the same result.
std::int64_t samples_that_fit(int features, const Context& context);

}  // namespace chasm::habitat
