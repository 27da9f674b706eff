#pragma once

// Step 5. describe() measures a labelled case: the numbers of habitats.csv and lesions.csv, which
// docs/methods.md defines. A value that does not exist is NaN.

#include <map>

#include "habitat/arrangement.hpp"
#include "habitat/channel_values.hpp"
#include "habitat/predict.hpp"
#include "habitat/radiomics.hpp"

namespace chasm::habitat {

/// For each channel, IBSI's co-occurrence features by haralick::Feature. Unset for a channel
/// without texture, and NaN for one whose levels were only rounded.
using RegionFeatures = std::vector<std::optional<std::array<double, haralick::feature_count>>>;

/// What Settings::descriptors asks for. A summary has the shape's values, and then those of each of
/// described_images().
struct DescriptorLists {
    explicit DescriptorLists(const Settings& settings);

    std::vector<RegionFeature> of_shape;
    std::vector<RegionFeature> of_images;
};

struct HabitatSummary {
    std::int64_t voxels = 0;
    std::int64_t pieces = 0;
    /// Of the first channel.
    double mean = NAN;
    double deviation = NAN;
    /// Empty in a lesion, and where the settings ask for none.
    RegionFeatures region_features = {};
    std::vector<double> descriptors = {};
};

struct RingSummary {
    std::int64_t voxels = 0;
    /// For each channel.
    std::vector<ValueSummary> values = {};
    std::vector<double> descriptors = {};
    /// Of the whole ring, what lies within all images. NaN for a ring that is thinner than a voxel.
    double covered_share = NAN;
};

/// The whole region, or one lesion.
struct RegionSummary {
    /// Those with a habitat.
    std::int64_t voxels = 0;
    std::int64_t without_features = 0;
    std::int64_t in_small_pieces = 0;
    double share_entropy = NAN;
    double ith_score = NAN;
    /// Shared faces for (lower, higher) habitat, where 0 is outside the region or the image.
    std::map<std::pair<int, int>, std::int64_t> faces = {};
    /// Habitat 1 first.
    std::vector<HabitatSummary> habitats = {};
    RegionFeatures region_features = {};
    std::vector<double> descriptors = {};
    /// For each of Settings::rings_mm. Empty in a lesion.
    std::vector<RingSummary> rings = {};
};

struct Description {
    /// Of the working grid, whose voxels are counted.
    std::array<double, 3> spacing{};
    RegionSummary whole;
    /// The region's pieces, corners touching, largest first.
    std::vector<RegionSummary> lesions;
    /// For each habitat, its voxels whose window reaches a voxel of the image outside the region.
    std::vector<std::int64_t> rim_voxels;
    double quantization_error = 0;
    /// For each habitat from 1, and each channel.
    std::vector<std::vector<ValueSummary>> values = {};
    Arrangement arrangement = {};
    /// As FeatureLayout has them.
    double lost_share = NAN;
    bool has_spacing = true;
    /// See case_coherence(). A study measures it, and describe() does not.
    double coherence = NAN;
    /// Also where a store hands them over one by one.
    std::int64_t lesion_count = 0;
    /// These two come from Clusterer::judge(). The first is an adjusted Rand index.
    double split_agreement = NAN;
    bool divides_noise = false;
    /// For each series.
    std::vector<EnhancementCurves> curves = {};
};

/// Sets `values`, `arrangement` and the two after it, as describe() does.
void add_values_and_arrangement(const Volume<std::uint8_t>& labels, const CaseFeatures& features,
                                const Settings& settings, Description& description);

/// The labels must be those of these features.
Description describe(const Labels& labels, const CaseFeatures& features, const Settings& settings,
                     const Context& context = {});

}  // namespace chasm::habitat
