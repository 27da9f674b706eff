#pragma once

// A method that finds habitats in features. clusterer_of() is the only code that asks which one the
// settings name, so a new method is one more class, and its name there.

#include "habitat/describe.hpp"
#include "som/nearest.hpp"

namespace chasm::habitat {

/// What another number of habitats would make of a model.
struct OtherCount {
    clustering::CountEvidence evidence;
    /// Unset where the model's own units serve, through the evidence's `unit_habitat`. With
    /// neither, it gives no labels.
    std::optional<Map> map = std::nullopt;
    /// Of Adaptation::spectrum: the one that lies above chance if there are that many tissues.
    double eigenvalue = NAN;
};

class Clusterer {
public:
    virtual ~Clusterer() = default;

    virtual Map fit_cohort(CohortFeatures& cohort, const Settings& settings,
                           const Context& context) const = 0;
    /// Whether another number of habitats needs another map.
    virtual bool trains_for_count() const = 0;
    /// Such as "20 x 20 units".
    virtual std::string summary(const Map& map) const = 0;

    /// This one makes each unit a habitat.
    virtual clustering::Habitats cluster(const Map& map, const Settings& settings,
                                         const Context& context,
                                         std::vector<clustering::Merge> known_tree) const;
    /// For each count from 2 to 10 that the model allows.
    virtual std::vector<OtherCount> other_counts(const Model& model,
                                                 const Context& context) const = 0;

    /// Fills in the labels' values and units, their confidence if they have one, and the
    /// quantization error.
    virtual void label(const Model& model, const CaseFeatures& features, const Context& context,
                       Labels& labels) const = 0;
    /// The spatial step, once each voxel has a habitat. This one treats small pieces.
    virtual void refine(const Model& model, const CaseFeatures& features, const Context& context,
                        Labels& labels) const;

    /// Whether a habitat means the same values in every case, unless a channel is centred.
    virtual bool compares_levels() const { return false; }
    /// Sets the description's `split_agreement` if the method measures that, and `divides_noise`.
    /// The coherence is known.
    virtual void judge(const Model& model, const CaseFeatures& features, const Context& context,
                       Description& description) const;
};

/// One that takes voxels, supervoxels or a table's rows one by one, as "scaling" leaves them.
class SampleClusterer : public Clusterer {
public:
    // In habitat/fit.cpp and habitat/predict.cpp.
    Map fit_cohort(CohortFeatures& cohort, const Settings& settings,
                   const Context& context) const final;
    void label(const Model& model, const CaseFeatures& features, const Context& context,
               Labels& labels) const final;

    /// Fills in all of the map that depends on these samples, which are scaled.
    virtual void train(const som::SampleSource& samples, const Settings& settings,
                       const Context& context, Map& map) const = 0;
    /// What a core and a card would roughly take for that many values; see LargeStep.
    virtual std::pair<double, double> training_seconds(double values,
                                                       const Settings& settings) const = 0;
    /// What the search for a sample's unit among that many takes.
    virtual som::Settings search(int units, const Settings& settings) const = 0;
    /// Each scaled row's habitat from 0, and its confidence. Empty where its unit's habitat counts.
    virtual std::vector<som::Nearest> assign(const Model& model, std::span<const float> rows,
                                             int threads) const;
    /// Whether assign() goes by the centroids, as a card can too. Else it also gives the units.
    virtual bool assigns_by_centroid() const { return true; }
};

const Clusterer& clusterer_of(const Settings& settings);
/// Throws UsageError for a method that needs images.
const SampleClusterer& sample_clusterer_of(const Settings& settings);

/// For rows that are scaled as the map's samples were.
std::vector<std::int32_t> best_units(const Model& model, std::span<const float> rows,
                                     const Execution& execution);

/// k-means and Gaussian mixtures, whose map has one row, with a unit for each habitat in order.
const Clusterer& kmeans_clusterer();
const Clusterer& mixture_clusterer();

}  // namespace chasm::habitat
