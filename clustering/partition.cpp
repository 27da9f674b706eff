#include "clustering/partition.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace chasm::clustering {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace

Partition::Partition(const Points& points, std::vector<int> cluster_of)
    : points_(points),
      cluster_of_(std::move(cluster_of)),
      weights_(std::ranges::max(cluster_of_) + 1) {
    update_centroids();
}

void Partition::update_centroids() {
    const std::size_t features = points_.features();
    std::ranges::fill(weights_, 0);
    centroids_.assign(weights_.size() * features, 0);
    for (int point = 0; point < points_.count(); ++point) {
        const std::span<const float> row = points_.row(point);
        weights_[cluster_of_[point]] += points_.weights[point];
        for (std::size_t feature = 0; feature < features; ++feature) {
            centroids_[cluster_of_[point] * features + feature] +=
                points_.weights[point] * row[feature];
        }
    }
    for (std::size_t at = 0; at < centroids_.size(); ++at) {
        centroids_[at] /= weights_[at / features];
    }
}

int Partition::nearest(std::span<const float> row) const {
    std::pair best{infinity, 0};
    for (int cluster = 0; cluster < clusters(); ++cluster) {
        best = std::min(best, {squared_distance(row, centroid(cluster)), cluster});
    }
    return best.second;
}

void Partition::keep_all_occupied(std::vector<int>& next) const {
    // Holding a point back can empty the cluster that it was going to.
    while (true) {
        std::vector<bool> occupied(clusters());
        for (const int cluster : next) {
            occupied[cluster] = true;
        }
        const auto empty =
            static_cast<int>(std::find(occupied.begin(), occupied.end(), false) - occupied.begin());
        if (empty == clusters()) {
            return;
        }
        std::pair closest{infinity, 0};
        for (int point = 0; point < points_.count(); ++point) {
            if (cluster_of_[point] == empty) {
                closest = std::min(closest,
                                   {squared_distance(points_.row(point), centroid(empty)), point});
            }
        }
        next[closest.second] = empty;
    }
}

void Partition::refine() {
    // Each round lowers the sum of squares; the bound only stops a cycle made by rounding.
    constexpr int max_rounds = 10000;
    for (int round = 0; round < max_rounds; ++round) {
        std::vector<int> next(points_.count());
        for (int point = 0; point < points_.count(); ++point) {
            next[point] = nearest(points_.row(point));
        }
        keep_all_occupied(next);
        if (next == cluster_of_) {
            return;
        }
        cluster_of_ = std::move(next);
        update_centroids();
    }
}

double Partition::weakest_separation() const {
    // Sums of squared offsets toward each other centroid, in units of the distance to it.
    const std::size_t count = weights_.size();
    std::vector<double> squares(count * count);
    for (int point = 0; point < points_.count(); ++point) {
        const int own = cluster_of_[point];
        const double to_own = squared_distance(points_.row(point), centroid(own));
        for (int other = 0; other < clusters(); ++other) {
            const double apart = squared_distance(centroid(own), centroid(other));
            const double along =
                apart > 0
                    ? (to_own + apart - squared_distance(points_.row(point), centroid(other))) /
                          (2 * apart)
                    : 1;
            squares[own * count + other] += points_.weights[point] * along * along;
        }
    }
    double widest = 1e-3;  // Keeps the score of clusters without spread finite.
    for (std::size_t a = 0; a < count; ++a) {
        for (std::size_t b = 0; b < a; ++b) {
            widest = std::max(widest, std::sqrt(squares[a * count + b] / weights_[a]) +
                                          std::sqrt(squares[b * count + a] / weights_[b]));
        }
    }
    return 1 / widest;
}

double Partition::cost() const {
    double total = 0;
    for (int point = 0; point < points_.count(); ++point) {
        total += points_.weights[point] *
                 squared_distance(points_.row(point), centroid(cluster_of_[point]));
    }
    return total;
}

Partition drawn_partition(const Points& points, int clusters, Random random, int trials) {
    std::vector<int> cluster_of(points.count());
    std::vector<double> nearest(points.count(), infinity);
    std::vector<double> chances(points.weights.begin(), points.weights.end());
    std::vector<double> best(points.count());
    std::vector<double> tried(points.count());
    for (int cluster = 0; cluster < clusters; ++cluster) {
        std::partial_sum(chances.begin(), chances.end(), chances.begin());
        double least = infinity;
        for (int trial = 0; trial < (cluster == 0 ? 1 : trials); ++trial) {
            const double share = 1 - random.uniform(trial * clusters + cluster);
            const auto drawn = points.row(
                std::ranges::lower_bound(chances, share * chances.back()) - chances.begin());
            double cost = 0;
            for (int point = 0; point < points.count(); ++point) {
                tried[point] =
                    std::min(nearest[point],
                             squared_distance(
                                 points.rows.subspan(point * drawn.size(), drawn.size()), drawn));
                cost += points.weights[point] * tried[point];
            }
            if (trial == 0 || cost < least) {
                least = cost;
                best.swap(tried);
            }
        }
        for (int point = 0; point < points.count(); ++point) {
            cluster_of[point] = best[point] < nearest[point] ? cluster : cluster_of[point];
            nearest[point] = best[point];
            chances[point] = points.weights[point] * nearest[point];
        }
    }
    return {points, cluster_of};
}

}  // namespace chasm::clustering
