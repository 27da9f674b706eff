#pragma once

// Ward's hierarchical clustering of any points. `cut_tree(ward(points, threads), 3)` gives three
// clusters, and the merges can go straight into SciPy's dendrogram.

#include <vector>

#include "clustering/points.hpp"
#include "core/execution.hpp"

namespace chasm::clustering {

/// A row of SciPy's linkage matrix: points are numbered first, then merges in their order.
struct Merge {
    int first;
    int second;
    double height;
    int points;
};

/// Ward's tree of points with positive weights, in O(points) memory. The cheapest merge goes first;
/// among equals, the one whose clusters hold the lowest point indices.
std::vector<Merge> ward(const Points& points, int threads,
                        const Progress& progress = ignore_progress);

/// Each point's cluster, from 0 in order of first appearance, once `clusters` are left.
std::vector<int> cut_tree(const std::vector<Merge>& merges, int clusters);

}  // namespace chasm::clustering
