#pragma once

// The one declaration of each co-occurrence feature. Names, sets, the statistics that a back end
// gathers, and the config's schema all follow from it.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/portable_math.hpp"
#include "haralick/features.hpp"

namespace chasm::haralick {

/// The smallest set that has a feature: `ibsi` also holds those of `chasm`. Stored models name the
/// sets, so none of them may change.
enum class Set : std::uint8_t { chasm, ibsi, pair, none };

/// What a feature is computed from. All but the last two are statistics of one direction's pairs.
enum class From : std::uint8_t {
    /// Sums of i, i + j and |i - j|, and of their squares.
    moments,
    /// The third and fourth powers of i + j.
    cluster,
    /// A weight of |i - j|; see pair_weight().
    weights,
    // How often each (i, j), i + j, or |i - j| occurs; and each i and j too.
    joint,
    sum,
    difference,
    information,
    /// Another feature, which has the same value.
    synonym,
    /// Other features' means over the directions; see derived_value().
    derived
};

struct Declaration {
    Feature feature;
    std::string_view name;
    Set set;
    From from;
    std::optional<Feature> same_as = std::nullopt;
};

inline constexpr auto declarations = std::to_array<Declaration>({
    {Feature::angular_second_moment, "angular_second_moment", Set::chasm, From::joint},
    {Feature::autocorrelation, "autocorrelation", Set::chasm, From::moments},
    {Feature::cluster_prominence, "cluster_prominence", Set::chasm, From::cluster},
    {Feature::cluster_shade, "cluster_shade", Set::chasm, From::cluster},
    {Feature::contrast, "contrast", Set::chasm, From::moments},
    {Feature::difference_entropy, "difference_entropy", Set::chasm, From::difference},
    {Feature::difference_variance, "difference_variance", Set::chasm, From::moments},
    {Feature::dissimilarity, "dissimilarity", Set::chasm, From::moments},
    {Feature::joint_entropy, "joint_entropy", Set::chasm, From::joint},
    {Feature::inverse_difference, "inverse_difference", Set::chasm, From::weights},
    {Feature::inverse_difference_moment, "inverse_difference_moment", Set::chasm, From::weights},
    {Feature::joint_maximum, "joint_maximum", Set::chasm, From::joint},
    {Feature::sum_average, "sum_average", Set::chasm, From::moments},
    {Feature::sum_entropy, "sum_entropy", Set::chasm, From::sum},
    {Feature::joint_variance, "joint_variance", Set::chasm, From::moments},
    {Feature::sum_variance, "sum_variance", Set::chasm, From::moments},
    {Feature::joint_average, "joint_average", Set::ibsi, From::moments},
    {Feature::inverse_difference_normalized, "inverse_difference_normalized", Set::ibsi,
     From::weights},
    {Feature::inverse_difference_moment_normalized, "inverse_difference_moment_normalized",
     Set::ibsi, From::weights},
    {Feature::inverse_variance, "inverse_variance", Set::ibsi, From::weights},
    {Feature::correlation, "correlation", Set::ibsi, From::moments},
    {Feature::information_correlation_1, "information_correlation_1", Set::ibsi, From::information},
    {Feature::information_correlation_2, "information_correlation_2", Set::ibsi, From::information},
    {Feature::difference_average, "difference_average", Set::ibsi, From::synonym,
     Feature::dissimilarity},
    {Feature::cluster_tendency, "cluster_tendency", Set::ibsi, From::synonym,
     Feature::sum_variance},
    {Feature::pair_mean, "pair_mean", Set::pair, From::derived},
    {Feature::pair_roughness, "pair_roughness", Set::pair, From::derived},
    {Feature::pair_grain, "pair_grain", Set::pair, From::derived},
    {Feature::pair_skew, "pair_skew", Set::pair, From::derived},
});

/// Of IBSI's features, in the same order, without "cm_".
inline constexpr std::array<std::string_view, feature_count> ibsi_tags{
    "energy",       "auto_corr",  "clust_prom",    "clust_shade",       "contrast",
    "diff_entr",    "diff_var",   "dissimilarity", "joint_entr",        "inv_diff",
    "inv_diff_mom", "joint_max",  "sum_avg",       "sum_entr",          "joint_var",
    "sum_var",      "joint_avg",  "inv_diff_norm", "inv_diff_mom_norm", "inv_var",
    "corr",         "info_corr1", "info_corr2",    "diff_avg",          "clust_tend"};

/// `mean(feature)` gives another feature of the voxel. `step` is the value of one level.
template <class Mean>
CHASM_SHARED double derived_value(Feature feature, const Mean& mean, double step) {
    switch (feature) {
        case Feature::pair_mean:
            return mean(Feature::joint_average) * step;
        case Feature::pair_roughness:
            return portable::log((mean(Feature::dissimilarity) + 0.5) * step);
        case Feature::pair_grain:
            return portable::log((mean(Feature::sum_variance) + 0.5) /
                                 (mean(Feature::contrast) + 0.5)) /
                   2;
        case Feature::pair_skew: {
            const double spread = mean(Feature::sum_variance) + 0.5;
            return portable::asinh(mean(Feature::cluster_shade) / (spread * std::sqrt(spread)));
        }
        default:
            return 0;
    }
}

inline constexpr int declared_count = declarations.size();

constexpr const Declaration& declaration_of(Feature feature) {
    return declarations.at(static_cast<int>(feature));
}

static_assert(std::ranges::all_of(declarations,
                                  [](const Declaration& row) {
                                      return &row == &declaration_of(row.feature);
                                  }),
              "the table has the order of the enum");

/// A bit for each feature that is computed from this. Unlike the table, device code can read it.
constexpr std::uint64_t features_from(From from) {
    std::uint64_t bits = 0;
    for (const Declaration& row : declarations) {
        bits |= std::uint64_t{row.from == from} << static_cast<int>(row.feature);
    }
    return bits;
}

inline constexpr std::uint64_t derived_features = features_from(From::derived);
/// Those that are totalled over the directions.
inline constexpr std::uint64_t totalled_features =
    ~(derived_features | features_from(From::synonym));

CHASM_SHARED constexpr bool has_bit(std::uint64_t bits, int place) {
    return ((bits >> place) & 1U) != 0;
}

}  // namespace chasm::haralick
