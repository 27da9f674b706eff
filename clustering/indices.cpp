#include "clustering/indices.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "clustering/partition.hpp"

namespace chasm::clustering {
namespace {

double silhouette_of(const Points& points, const Partition& partition,
                     const std::vector<double>& sizes) {
    double sum = 0;
    double weight = 0;
    for (int point = 0; point < points.count(); point += (points.count() + 4095) / 4096) {
        std::vector<double> distances(sizes.size());
        for (int other = 0; other < points.count(); ++other) {
            distances[partition.cluster_of(other)] +=
                points.weights[other] *
                std::sqrt(squared_distance(points.row(point), points.row(other)));
        }
        const int own = partition.cluster_of(point);
        const double inside = distances[own] / (sizes[own] - 1);
        std::ranges::transform(distances, sizes, distances.begin(), std::divides{});
        distances[own] = INFINITY;
        const double nearest = std::ranges::min(distances);
        sum += sizes[own] > 1 && nearest + inside > 0
                   ? points.weights[point] * (nearest - inside) / std::max(nearest, inside)
                   : 0;
        weight += points.weights[point];
    }
    return sum / weight;
}

double davies_bouldin_of(const Points& points, const Partition& partition,
                         const std::vector<double>& sizes) {
    std::vector<double> radii(sizes.size());
    for (int point = 0; point < points.count(); ++point) {
        const int own = partition.cluster_of(point);
        radii[own] += points.weights[point] / sizes[own] *
                      std::sqrt(squared_distance(points.row(point), partition.centroid(own)));
    }
    double sum = 0;
    for (int own = 0; own < partition.clusters(); ++own) {
        double worst = 0;
        for (int other = 0; other < partition.clusters(); ++other) {
            const double apart =
                squared_distance(partition.centroid(own), partition.centroid(other));
            worst = std::max(worst, apart > 0 ? (radii[own] + radii[other]) / std::sqrt(apart) : 0);
        }
        sum += worst;
    }
    return sum / partition.clusters();
}

}  // namespace

Indices indices_of(const Points& points, const std::vector<int>& cluster_of) {
    const Partition partition(points, cluster_of);
    std::vector<double> sizes(partition.clusters());
    for (int point = 0; point < points.count(); ++point) {
        sizes[cluster_of[point]] += points.weights[point];
    }
    const double within = partition.cost();
    const double between = Partition(points, std::vector<int>(points.count())).cost() - within;
    const double freedom = std::accumulate(sizes.begin(), sizes.end(), 0.0) - partition.clusters();
    return {partition.weakest_separation(), silhouette_of(points, partition, sizes),
            between * freedom / (within * (partition.clusters() - 1)),
            davies_bouldin_of(points, partition, sizes)};
}

}  // namespace chasm::clustering
