#pragma once

// From a trained map to habitats: find_habitats() builds Ward's tree of the units, cuts it, and
// refines the cut. A voxel's habitat is then `unit_habitat[its best matching unit]`.

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "clustering/indices.hpp"
#include "clustering/ward.hpp"

namespace chasm::clustering {

inline constexpr int max_habitats = 250;

/// The counts that an automatic choice tries.
inline constexpr int least_automatic_count = 2;
inline constexpr int most_automatic_count = 10;

/// Halves of one evenly filled cloud score 1.73, so clusters must score more to be distinct.
inline constexpr double distinct_score = 2;

enum class Weighting : std::uint8_t { hits, none };

struct Settings {
    /// Unset: chosen automatically.
    std::optional<int> habitats;
    Weighting weighting = Weighting::hits;
    bool refine = true;
    /// Further, seeded starts for refinement. The result with the least sum of squares is kept.
    int restarts = 0;
    std::uint64_t seed = 0;
};

struct Habitats {
    int count = 0;
    /// From 1, by falling hits and then by lowest unit.
    std::vector<std::uint8_t> unit_habitat;
    /// A row for each habitat.
    std::vector<double> centroids;
    /// The units that Ward's tree is over, and its merges.
    std::vector<std::int32_t> tree_units;
    std::vector<Merge> merges;
    /// For an automatic count: the score of each count tried, from 2 up. The highest wins.
    std::vector<double> count_scores;
};

/// Clusters a map's units, given as a row of weights and a number of hits each. Throws Error when
/// there are fewer distinct units than habitats. `known_tree` saves building the tree again: it is
/// the `merges` of an earlier result for the same map and weighting.
Habitats find_habitats(std::span<const float> weights, std::span<const std::int64_t> hits,
                       const Settings& settings, int threads,
                       const Progress& progress = ignore_progress,
                       std::vector<Merge> known_tree = {});

/// The habitats that one count would give, and how well they stand apart.
struct CountEvidence {
    int count;
    std::vector<std::uint8_t> unit_habitat;
    Indices indices;
    /// Only of a Gaussian mixture.
    double bic = NAN;
};

/// For each count from 2 to 10 that the map has enough distinct units for. `tree` is the `merges`
/// of its habitats.
std::vector<CountEvidence> evidence_for_counts(std::span<const float> weights,
                                               std::span<const std::int64_t> hits,
                                               Settings settings, const std::vector<Merge>& tree,
                                               const Progress& progress = ignore_progress);

}  // namespace chasm::clustering
