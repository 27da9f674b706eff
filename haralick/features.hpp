#pragma once

// The names of the co-occurrence features, for haralick/maps.hpp and haralick/region.hpp.
// docs/methods.md defines them.

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace chasm::haralick {

/// The 25 features of the IBSI manual, and then others, which only maps have.
enum class Feature : std::uint8_t {
    angular_second_moment,
    autocorrelation,
    cluster_prominence,
    cluster_shade,
    contrast,
    difference_entropy,
    difference_variance,
    dissimilarity,
    joint_entropy,
    inverse_difference,
    inverse_difference_moment,
    joint_maximum,
    sum_average,
    sum_entropy,
    joint_variance,
    sum_variance,
    joint_average,
    inverse_difference_normalized,
    inverse_difference_moment_normalized,
    inverse_variance,
    correlation,
    information_correlation_1,
    information_correlation_2,
    difference_average,  // equals dissimilarity
    cluster_tendency,    // equals sum_variance
    pair_mean,
    pair_roughness,
    pair_grain,
    pair_skew,
};

/// Of IBSI's features, and of those among them that differ.
inline constexpr int feature_count = 25;
inline constexpr int distinct_feature_count = 23;

/// The first of the features that have this one's value.
Feature canonical(Feature feature);

std::string_view feature_name(Feature feature);
std::optional<Feature> find_feature(std::string_view name);

/// The 16 features of the CHASM paper, in its order.
std::vector<Feature> chasm_features();

/// IBSI's 25: the paper's, then the others.
std::vector<Feature> ibsi_features();

/// IBSI's, then the others.
std::vector<Feature> all_features();

}  // namespace chasm::haralick
