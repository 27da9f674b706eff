#pragma once

#include <vector>

#include "clustering/points.hpp"
#include "core/random.hpp"

namespace chasm::clustering {

/// Weighted points in clusters, none of them empty.
class Partition {
public:
    /// `cluster_of` numbers each point's cluster from 0. The points must outlive the partition.
    Partition(const Points& points, std::vector<int> cluster_of);

    int clusters() const { return static_cast<int>(weights_.size()); }
    int cluster_of(int point) const { return cluster_of_[point]; }
    std::span<const double> centroid(std::int64_t cluster) const {
        return std::span(centroids_).subspan(cluster * points_.features(), points_.features());
    }

    /// The cluster with the nearest centroid; the lowest among equals.
    int nearest(std::span<const float> row) const;

    /// Gives each point to the nearest centroid and recomputes the centroids, until nothing moves.
    /// A cluster that would lose all its points keeps the one nearest its centroid.
    void refine();

    /// How well the two least distinct clusters stand apart: the distance between their centroids,
    /// over the sum of their weighted deviations along the line through both. It needs two
    /// clusters.
    double weakest_separation() const;

    /// The weighted sum of squared distances to the centroids.
    double cost() const;

private:
    void update_centroids();
    void keep_all_occupied(std::vector<int>& next) const;

    Points points_;
    std::vector<int> cluster_of_;
    std::vector<double> weights_;
    std::vector<double> centroids_;
};

/// Starts from points that are drawn by weight times squared distance to the earlier ones
/// (k-means++). Of several `trials` for each, the one that leaves the least sum of squares is
/// taken. There must be that many distinct points.
Partition drawn_partition(const Points& points, int clusters, Random random, int trials = 1);

}  // namespace chasm::clustering
