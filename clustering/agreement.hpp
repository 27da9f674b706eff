#pragma once

// Compares two label images whose habitats may be numbered differently, such as a run and its
// repeat. adjusted_rand_index() is the one-number answer.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace chasm::clustering {

/// Pairs rows and columns from 1 to `size`, for the greatest sum of weights. Returns each column's
/// row.
std::vector<int> heaviest_assignment(
    int size, const std::function<std::int64_t(int row, int column)>& weight);

/// How often each two labels meet in two labellings of the same voxels.
class Overlap {
public:
    /// Voxels that either labels 0 are left out.
    void add(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b);
    std::int64_t at(int a, int b) const { return counts_[a * labels + b]; }

    /// 1 for the same partition, near 0 for unrelated ones.
    double adjusted_rand_index() const;

    /// For each label of `b`, the label of `a` that it stands for: one to one among the habitats,
    /// so that most voxels agree. A habitat left over gets 0; 254 and 255 stand for themselves.
    std::vector<std::uint8_t> best_matching() const;

private:
    static constexpr int labels = 256;
    std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(std::size_t{labels} * labels);
};

/// From a square table of how often each two labels meet.
double adjusted_rand_index(std::span<const std::int64_t> counts, std::size_t labels);
double adjusted_rand_index(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b);

}  // namespace chasm::clustering
