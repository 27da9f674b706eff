#pragma once

// The matrices of a region, or of a window that is taken as one.

#include <memory>

#include "core/volume.hpp"
#include "texture/definitions.hpp"

namespace chasm::texture {

/// Slices from `begin` up to `end`.
struct Slices {
    int begin;
    int end;
};

/// Steps lead to a later voxel. Neighbors come in both directions, and stay within the slices.
class Counter {
public:
    virtual ~Counter() = default;

    virtual std::int64_t voxels(Slices slices) const = 0;
    /// Whether some line along the step holds two voxels.
    virtual bool has_line(Slices slices, Index3 step) const = 0;
    /// One matrix of all the steps.
    virtual std::vector<SizeCell> runs(Slices slices, std::span<const Index3> steps) const = 0;
    /// Corners touch. Without `across`, a zone stays in its slice.
    virtual std::vector<SizeCell> zones(Slices slices, bool across) const = 0;
    virtual std::vector<SizeCell> dependence(Slices slices,
                                             std::span<const Index3> neighbors) const = 0;
    virtual std::vector<ToneRow> tones(Slices slices, std::span<const Index3> neighbors) const = 0;
};

// The levels are `no_level` outside the region, and must outlive the counter.
std::unique_ptr<Counter> make_reference_counter(const Volume<std::int32_t>& levels);
/// No step or neighbor may lead from a voxel to beyond the volume.
std::unique_ptr<Counter> make_region_counter(const Volume<std::int32_t>& levels);

/// What a matrix sees around a voxel, in the axes of a Counter.
struct Surroundings {
    std::vector<Index3> steps;
    std::vector<Index3> neighbors;
    bool across_slices;
    bool merged;
    bool counts_lone_voxels = false;
};

/// The statistics of each matrix that runs, zones, dependence or tones have in those slices.
std::vector<Statistics> matrix_statistics(const Counter& counter, Group group, Slices slices,
                                          const Surroundings& around, const Progress& progress);

/// NaN without any.
Statistics mean_of(std::span<const Statistics> matrices);

}  // namespace chasm::texture
