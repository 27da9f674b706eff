#include "clustering/habitats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "clustering/partition.hpp"
#include "core/error.hpp"

namespace chasm::clustering {
namespace {

int distinct_points(const std::vector<Merge>& merges) {
    return 1 + static_cast<int>(std::ranges::count_if(
                   merges, [](const Merge& merge) { return merge.height > 0; }));
}

void check_enough(int distinct, int wanted) {
    if (distinct == 1 && wanted > 1) {
        throw Error(
            "all samples look alike, so there are no habitats to find; check that the image is "
            "not constant in the region, that bins are not too wide, and that the map has several "
            "units");
    }
    if (distinct < wanted) {
        throw Error(
            fmt::format("the map has only {} distinct units for {} habitats; lower "
                        "clustering.habitats, or use a larger map or region",
                        distinct, wanted));
    }
}

/// The clusters in the order of their habitat numbers.
std::vector<int> by_falling_hits(const std::vector<int>& cluster_of,
                                 std::span<const std::int64_t> hits, int clusters) {
    std::vector<std::pair<std::int64_t, std::size_t>> keys(clusters, {0, cluster_of.size()});
    for (std::size_t unit = 0; unit < cluster_of.size(); ++unit) {
        auto& [negated_hits, lowest_unit] = keys[cluster_of[unit]];
        negated_hits -= hits[unit];
        lowest_unit = std::min(lowest_unit, unit);
    }
    std::vector<int> order(clusters);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int cluster) { return keys[cluster]; });
    return order;
}

/// The units that have weight.
struct TreePoints {
    std::vector<std::int32_t> units;
    std::vector<float> rows;
    std::vector<double> sizes;

    TreePoints(std::span<const float> weights, std::span<const std::int64_t> hits,
               Weighting weighting) {
        const std::size_t features = weights.size() / hits.size();
        for (std::int32_t unit = 0; unit < std::ssize(hits); ++unit) {
            const std::int64_t size = weighting == Weighting::hits ? hits[unit] : 1;
            if (size > 0) {
                units.push_back(unit);
                sizes.push_back(static_cast<double>(size));
                std::ranges::copy(weights.subspan(unit * features, features),
                                  std::back_inserter(rows));
            }
        }
        expect(!sizes.empty(), "some unit has hits");
    }
    Points points() const { return {rows, sizes}; }
};

}  // namespace

Habitats find_habitats(std::span<const float> weights, std::span<const std::int64_t> hits,
                       const Settings& settings, int threads, const Progress& progress,
                       std::vector<Merge> known_tree) {
    if (settings.habitats && (*settings.habitats < 1 || *settings.habitats > max_habitats)) {
        throw UsageError(
            fmt::format("\"habitats\" must be from 1 to the limit of {}", max_habitats));
    }
    const std::size_t features = weights.size() / hits.size();
    const auto row_of = [&](std::size_t unit) {
        return weights.subspan(unit * features, features);
    };
    const TreePoints tree(weights, hits, settings.weighting);
    const Points points = tree.points();
    Habitats result;
    result.tree_units = tree.units;
    result.merges = std::ssize(known_tree) + 1 == points.count() ? std::move(known_tree)
                                                                 : ward(points, threads, progress);
    const int distinct = distinct_points(result.merges);
    check_enough(distinct, settings.habitats.value_or(least_automatic_count));

    const auto partition_into = [&](int count) {
        Partition partition(points, cut_tree(result.merges, count));
        if (settings.refine) {
            partition.refine();
        }
        for (int restart = 0; restart < settings.restarts && settings.refine; ++restart) {
            progress((restart + 1.0) / settings.restarts);
            Partition other = drawn_partition(
                points, count, Random(settings.seed).stream("restarts").stream(restart));
            other.refine();
            if (other.cost() < partition.cost()) {
                partition = std::move(other);
            }
        }
        return partition;
    };
    if (settings.habitats) {
        result.count = *settings.habitats;
    } else {
        // A cluster of one or two units has no spread to speak of, and would always look distinct.
        const int most = std::min(
            {most_automatic_count, distinct, std::max(points.count() / 3, least_automatic_count)});
        for (int count = least_automatic_count; count <= most; ++count) {
            result.count_scores.push_back(partition_into(count).weakest_separation());
        }
        result.count =
            least_automatic_count + static_cast<int>(std::ranges::max_element(result.count_scores) -
                                                     result.count_scores.begin());
    }

    const Partition partition = partition_into(result.count);
    std::vector<int> cluster_of(hits.size());
    for (int unit = 0, point = 0; unit < std::ssize(hits); ++unit) {
        const bool in_tree = point < points.count() && result.tree_units[point] == unit;
        cluster_of[unit] =
            in_tree ? partition.cluster_of(point++) : partition.nearest(row_of(unit));
    }
    const std::vector<int> order = by_falling_hits(cluster_of, hits, result.count);
    for (const int cluster : cluster_of) {
        result.unit_habitat.push_back(
            static_cast<std::uint8_t>(std::ranges::find(order, cluster) - order.begin() + 1));
    }
    for (const int cluster : order) {
        const std::span<const double> centroid = partition.centroid(cluster);
        result.centroids.insert(result.centroids.end(), centroid.begin(), centroid.end());
    }
    return result;
}

std::vector<CountEvidence> evidence_for_counts(std::span<const float> weights,
                                               std::span<const std::int64_t> hits,
                                               Settings settings, const std::vector<Merge>& tree,
                                               const Progress& progress) {
    const TreePoints weighted(weights, hits, settings.weighting);
    std::vector<CountEvidence> evidence;
    for (int count = least_automatic_count;
         count <= std::min(most_automatic_count, distinct_points(tree)); ++count) {
        settings.habitats = count;
        Habitats habitats = find_habitats(weights, hits, settings, 1, progress, tree);
        std::vector<int> cluster_of(weighted.units.size());
        std::ranges::transform(weighted.units, cluster_of.begin(),
                               [&](std::int32_t unit) { return habitats.unit_habitat[unit] - 1; });
        evidence.push_back(
            {count, std::move(habitats.unit_habitat), indices_of(weighted.points(), cluster_of)});
    }
    return evidence;
}

}  // namespace chasm::clustering
