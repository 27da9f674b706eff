#pragma once

// Ways to divide a sample of smoothed and weighted features into habitats.

#include "habitat/adaptive/table.hpp"
#include "som/mixture.hpp"
#include "som/settings.hpp"

namespace chasm::habitat::adaptive {

struct Partition {
    Table centres;
    /// If it has components, the likeliest decides, and not the nearest centre.
    som::Mixture mixture = {};
    /// See Adaptation.
    double offset_share = 0;

    /// From 0.
    std::vector<std::int32_t> labels(const Table& rows, int threads = 1) const;
    /// For a sample of one case.
    std::vector<float> offset(const Table& rows) const;
    /// From the rows to their habitats' centres.
    double mean_distance(const Table& rows) const;
    /// Habitat `order[n]` becomes habitat n.
    void reorder(std::span<const std::size_t> order);
};

Table less_offset(Table rows, std::span<const float> offset);

/// For distinct tissues: the units of a small map, grouped by Ward's method. It has fewer centres
/// where the rows have few values.
Table clustered_centres(const Table& rows, int count, const som::Settings& settings);

/// For a continuum: k-means from equally full slabs along the main axis. Other starts would flip
/// between optima.
Table cut_centres(const Table& rows, int count);

/// For a continuum in clean images. It starts from slabs of each of those columns in turn, and
/// keeps the likeliest.
Partition fitted_mixture(const Table& rows, int count, std::span<const std::size_t> levels,
                         int threads);

/// Moves the centres and each case's offset in turns. The rows are equally many of each case.
/// Returns each one's offset.
Table settle_offsets(Partition& partition, const Table& rows, std::size_t cases);

}  // namespace chasm::habitat::adaptive
