#pragma once

// The standard indices of how well clusters stand apart. A point of weight n counts as n equal
// points, so they are scikit-learn's for the repeated rows.

#include <vector>

#include "clustering/points.hpp"

namespace chasm::clustering {

struct Indices {
    /// See Partition::weakest_separation().
    double separation;
    /// Past 4,096 points, the mean over that many evenly spread ones.
    double silhouette;
    double calinski_harabasz;
    double davies_bouldin;
};

/// `cluster_of` numbers two or more clusters from 0, and leaves none empty.
Indices indices_of(const Points& points, const std::vector<int>& cluster_of);

}  // namespace chasm::clustering
