#pragma once

// What the `cpu` and `cuda` back ends derive from the settings and the image before they start.
// Both work in window axes; see windowing/gather.hpp.

#include <bit>
#include <cstdint>
#include <vector>

#include "haralick/settings.hpp"
#include "haralick/table.hpp"
#include "windowing/gather.hpp"
#include "windowing/levels.hpp"

namespace chasm::haralick {

using namespace windowing;

/// The features that are the mean of a weight of |i - j|, a byte each.
inline constexpr int weighted_feature_count = std::popcount(features_from(From::weights));
inline constexpr std::uint64_t weighted_features = [] {
    static_assert(weighted_feature_count <= 8);
    std::uint64_t bytes = 0;
    int index = 0;
    for (const Declaration& row : declarations) {
        if (row.from == From::weights) {
            bytes |= static_cast<std::uint64_t>(row.feature) << (8 * index++);
        }
    }
    return bytes;
}();

CHASM_SHARED constexpr Feature weighted_feature(int index) {
    return static_cast<Feature>((weighted_features >> (8 * index)) & 0xffU);
}

/// What a pair adds to a weighted feature. `levels` is Ng.
template <class Real>
CHASM_SHARED Real pair_weight(Feature feature, Real d, Real levels) {
    switch (feature) {
        case Feature::inverse_difference:
            return 1 / (1 + d);
        case Feature::inverse_difference_moment:
            return 1 / (1 + d * d);
        case Feature::inverse_difference_normalized:
            return levels / (levels + d);
        case Feature::inverse_difference_moment_normalized:
            return levels * levels / (levels * levels + d * d);
        default:
            return d == 0 ? 0 : 1 / (d * d);
    }
}

/// Weights are multiples of 2^-49: the smallest, 2^-32, keeps 17 bits, and 10,100 of them fit.
inline constexpr double weight_unit = 0x1p49;

/// Logarithms are multiples of 2^-32 bit.
inline constexpr std::int64_t log_unit = std::int64_t{1} << 32;

/// The largest windows whose entropies come from products of counts (see CountProduct). They hold
/// at most 110 pairs.
inline constexpr int max_product_window = 11;
inline constexpr int max_product_cube = 5;

/// The pairs of one direction. Their first ends fill a box, placed from the window's corner.
struct PairBox {
    Index3 start;
    Index3 size;
    /// From a pair's first end to its second.
    Index3 offset;
};

/// What makes two pairs count as the same.
enum class Key : std::uint8_t { sum, difference, ordered, unordered, first, second, lower, upper };

/// Which statistics the chosen features need.
struct Needs {
    bool moments = false;
    bool cluster = false;
    bool joint = false;
    bool sum = false;
    bool difference = false;
    bool information = false;
    /// A bit for each weighted feature.
    std::uint32_t weighted = 0;
    /// A bit for each Feature that is derived.
    std::uint64_t derived = 0;

    CHASM_SHARED bool weight(int index) const { return has_bit(weighted, index); }
    CHASM_SHARED bool counts() const { return joint || sum || difference; }
};

/// The part of a plan that kernels take by value.
struct Recipe {
    Index3 window;
    Needs needs;
    bool symmetric = true;
    bool count_products = false;
    /// See formulas/direct_moments.hpp.
    bool direct_moments = false;
    /// See formulas/merged_moments.hpp.
    bool merged = false;
    float level_count = 1;
    /// Kernels see levels less an origin, which brings them into -32768..32767. The origin is
    /// split so that sums with the near part stay exact in 64 bits.
    std::int32_t near_origin = 0;
    float far_origin = 0;
    /// The length of each table of weights.
    int weight_table_size = 0;
    /// The value of one level, for derived features.
    double step = 1;

    CHASM_SHARED Key joint_key() const { return symmetric ? Key::unordered : Key::ordered; }
};

struct Plan {
    Plan(const LevelImage& image, const Settings& settings);

    Window window;
    Recipe recipe;
    std::int32_t origin = 0;
    std::vector<PairBox> directions;
    /// For each output column, its canonical feature.
    std::vector<int> columns;
    /// The features that the columns need totals of.
    std::vector<int> totalled;
    /// weights[feature * weight_table_size + |i - j|]
    std::vector<std::uint64_t> weights;
    /// The same for direct moments.
    std::vector<float> direct_weights;
    /// No matrix has more pairs.
    std::int64_t most_pairs = 0;
    /// log2 of each count up to twice that; 0 for 0.
    std::vector<std::int64_t> logs;
};

}  // namespace chasm::haralick
