#pragma once

#include <optional>
#include <span>
#include <vector>

#include "haralick/region.hpp"

namespace chasm::haralick {

/// The pairs that make up one matrix: their first ends lie in `box`, and both in the region.
struct PairSet {
    const LevelImage& image;
    Box box;
    std::vector<Index3> offsets;
    bool symmetric;
    RegionLimits limits = {};

    /// Keys count levels from the image's lowest, and fit 32 bits.
    std::uint32_t span() const { return static_cast<std::uint32_t>(image.highest - image.lowest); }
    std::int64_t key_count() const { return (span() + std::int64_t{1}) * (span() + 1); }
};

/// How often a pair_key() occurs: Key::unordered for a symmetric matrix, else Key::ordered.
struct KeyCount {
    std::uint32_t key;
    std::int64_t count;
};

/// In rising order of keys.
using KeyCounts = std::vector<KeyCount>;

/// Calls `visit(i, j, count)` for each cell, with levels from the image's lowest.
template <class Visit>
void for_each_cell(const PairSet& pairs, const KeyCounts& counts, const Visit& visit) {
    const std::uint32_t levels = pairs.span() + 1;
    for (const auto [key, count] : counts) {
        const std::uint32_t i = key / levels;
        const std::uint32_t j = key % levels;
        visit(i, j, static_cast<double>(pairs.symmetric && i == j ? 2 * count : count));
        if (pairs.symmetric && i != j) {
            visit(j, i, static_cast<double>(count));
        }
    }
}

KeyCounts merged(const KeyCounts& a, const KeyCounts& b);

/// The keys from `first` on and under `end`.
struct KeyBand {
    std::int64_t first = 0;
    std::int64_t end = std::int64_t{1} << 32;
};

/// Covers all keys with bands whose counts fit the limits. Empty if all fit at once on any back
/// end.
std::vector<KeyBand> bands_for(const PairSet& pairs, int threads);

KeyCounts count_pairs_cpu(const PairSet& pairs, int threads, KeyBand band = {});
KeyCounts count_pairs_cuda(const PairSet& pairs, const Execution& execution);

/// Calls its argument with each band's counts, in order.
using EachBand = std::function<void(const std::function<void(const KeyCounts&)>&)>;

/// Nothing for a matrix without a pair. Counts are exact, so `cpu` and `cuda` share all bits.
std::optional<std::array<double, feature_count>> features_of_counts(const PairSet& pairs,
                                                                    const EachBand& each_band);

}  // namespace chasm::haralick
