#include "clustering/agreement.hpp"

#include <algorithm>
#include <numeric>

#include "clustering/descriptors.hpp"
#include "core/error.hpp"

namespace chasm::clustering {
namespace {

double pairs_among(std::int64_t count) {
    return static_cast<double>(count) * static_cast<double>(count - 1) / 2;
}

}  // namespace

// The Hungarian method.
std::vector<int> heaviest_assignment(int size,
                                     const std::function<std::int64_t(int, int)>& weight) {
    std::vector<std::int64_t> row_price(size + 1);
    std::vector<std::int64_t> column_price(size + 1);
    std::vector<int> row_of(size + 1);
    for (int row = 1; row <= size; ++row) {
        // Grows a tree of tight edges from the new row, held by column 0, to a free column.
        std::vector<std::int64_t> slack(size + 1, INT64_MAX);
        std::vector<int> reached_from(size + 1);
        std::vector<bool> in_tree(size + 1);
        row_of[0] = row;
        int column = 0;
        while (row_of[column] != 0) {
            in_tree[column] = true;
            int nearest = 0;
            for (int other = 1; other <= size; ++other) {
                const std::int64_t cost = -weight(row_of[column], other) -
                                          row_price[row_of[column]] - column_price[other];
                if (!in_tree[other] && cost < slack[other]) {
                    slack[other] = cost;
                    reached_from[other] = column;
                }
                nearest = !in_tree[other] && slack[other] < slack[nearest] ? other : nearest;
            }
            const std::int64_t step = slack[nearest];
            for (int other = 0; other <= size; ++other) {
                if (in_tree[other]) {
                    row_price[row_of[other]] += step;
                    column_price[other] -= step;
                } else {
                    slack[other] -= step;
                }
            }
            column = nearest;
        }
        for (; column != 0; column = reached_from[column]) {
            row_of[column] = row_of[reached_from[column]];
        }
    }
    return row_of;
}

void Overlap::add(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) {
    expect(a.size() == b.size(), "both label the same voxels");
    for (std::size_t voxel = 0; voxel < a.size(); ++voxel) {
        counts_[a[voxel] * labels + b[voxel]] += a[voxel] != 0 && b[voxel] != 0 ? 1 : 0;
    }
}

double Overlap::adjusted_rand_index() const {
    return clustering::adjusted_rand_index(counts_, labels);
}

double adjusted_rand_index(std::span<const std::int64_t> counts, std::size_t labels) {
    const auto at = [&](std::size_t a, std::size_t b) { return counts[a * labels + b]; };
    double in_both = 0;
    double in_a = 0;
    double in_b = 0;
    for (std::size_t label = 0; label < labels; ++label) {
        std::int64_t row = 0;
        std::int64_t column = 0;
        for (std::size_t other = 0; other < labels; ++other) {
            in_both += pairs_among(at(label, other));
            row += at(label, other);
            column += at(other, label);
        }
        in_a += pairs_among(row);
        in_b += pairs_among(column);
    }
    const double chance =
        in_a * in_b / std::max(pairs_among(std::reduce(counts.begin(), counts.end())), 1.0);
    const double most = (in_a + in_b) / 2;
    return most == chance ? 1 : (in_both - chance) / (most - chance);
}

std::vector<std::uint8_t> Overlap::best_matching() const {
    int top_a = 0;
    int top_b = 0;
    for_each_voxel({{}, {no_features_label, no_features_label, 1}}, [&](Index3 pair) {
        top_a = at(pair.x, pair.y) > 0 ? std::max(top_a, pair.x) : top_a;
        top_b = at(pair.x, pair.y) > 0 ? std::max(top_b, pair.y) : top_b;
    });
    const std::vector<int> assigned =
        heaviest_assignment(std::max(top_a, top_b), [this](int a, int b) { return at(a, b); });
    std::vector<std::uint8_t> matching(labels);
    for (int b = 1; b <= top_b; ++b) {
        matching[b] = static_cast<std::uint8_t>(assigned[b] <= top_a ? assigned[b] : 0);
    }
    matching[no_features_label] = no_features_label;
    matching[small_piece_label] = small_piece_label;
    return matching;
}

double adjusted_rand_index(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) {
    Overlap overlap;
    overlap.add(a, b);
    return overlap.adjusted_rand_index();
}

}  // namespace chasm::clustering
