#include "texture/region.hpp"

#include <functional>
#include <numeric>
#include "core/error.hpp"
#include "texture/counter.hpp"
#include "texture/plan.hpp"
#include "windowing/gather.hpp"

namespace chasm::texture {
namespace {

using haralick::Aggregation;
using windowing::WindowShape;

std::vector<Statistics> run_statistics(const Counter& counter, Slices slices,
                                       const Surroundings& around, const Progress& progress) {
    std::vector<Index3> steps;
    std::ranges::copy_if(around.steps, std::back_inserter(steps),
                         [&](Index3 step) { return counter.has_line(slices, step); });
    if (steps.empty() && !around.steps.empty()) {
        // Each voxel is one run, whatever the step.
        steps.push_back(around.steps.front());
    }
    const std::size_t each = around.merged ? steps.size() : 1;
    std::vector<Statistics> matrices;
    for (std::size_t first = 0; first < steps.size(); first += each) {
        progress(0);
        matrices.push_back(size_statistics_of(counter.runs(slices, {&steps[first], each}),
                                              counter.voxels(slices) * static_cast<int>(each)));
    }
    return matrices;
}

/// `all` has a cell for each level.
std::vector<ToneRow> with_lone_voxels(const std::vector<ToneRow>& rows,
                                      const std::vector<SizeCell>& all) {
    std::vector<ToneRow> counted;
    counted.reserve(all.size());
    auto row = rows.begin();
    for (const SizeCell& cell : all) {
        counted.push_back({cell.level, cell.count,
                           row != rows.end() && row->level == cell.level ? row++->differences : 0});
    }
    return counted;
}

Surroundings surroundings_of(const haralick::RegionSettings& settings, Aggregation aggregation) {
    using enum Aggregation;
    const bool cube = aggregation >= averaged_3d;
    const WindowShape shape = cube ? WindowShape::cube : settings.plane;
    const Window in_plane{.shape = settings.plane,
                          .steps = settings.steps.empty() ? all_steps(shape) : settings.steps};
    Surroundings around{
        forward_steps(in_plane),
        {},
        cube,
        aggregation == slice_merged_2d || aggregation == merged_25d || aggregation == merged_3d,
        settings.counts_lone_voxels};
    std::erase_if(around.steps, [&](Index3 step) { return !cube && step.z != 0; });
    around.neighbors =
        neighbors_of({.shape = cube ? shape : WindowShape::xy, .offsets = settings.offsets});
    return around;
}

}  // namespace

std::vector<Statistics> matrix_statistics(const Counter& counter, Group group, Slices slices,
                                          const Surroundings& around, const Progress& progress) {
    const std::int64_t voxels = counter.voxels(slices);
    if (voxels == 0) {
        return {};
    }
    if (group == Group::runs) {
        return run_statistics(counter, slices, around, progress);
    }
    if (group == Group::tones) {
        std::vector<ToneRow> rows = counter.tones(slices, around.neighbors);
        if (around.counts_lone_voxels &&
            std::transform_reduce(rows.begin(), rows.end(), std::int64_t{0}, std::plus{},
                                  std::mem_fn(&ToneRow::count)) < voxels) {
            rows = with_lone_voxels(rows, counter.dependence(slices, {}));
        }
        return rows.empty() ? std::vector<Statistics>{}
                            : std::vector{tone_statistics(rows, progress)};
    }
    return {size_statistics_of(group == Group::zones ? counter.zones(slices, around.across_slices)
                                                     : counter.dependence(slices, around.neighbors),
                               voxels)};
}

Statistics mean_of(std::span<const Statistics> matrices) {
    Statistics mean{};
    for (const Statistics& own : matrices) {
        std::ranges::transform(mean, own, mean.begin(), std::plus{});
    }
    for (double& value : mean) {
        value = matrices.empty() ? NAN : value / static_cast<double>(matrices.size());
    }
    return mean;
}

Region::Region(const MapSource& source, haralick::RegionSettings settings, Backend backend)
    : source_(source), settings_(std::move(settings)), box_(bounding_box(source.region)) {
    if (source.levels.levels.values().empty() || voxel_count(box_.size) == 0) {
        return;
    }
    Index3 margin =
        (settings_.offsets.empty() ? 1 : std::ranges::max(settings_.offsets)) * Index3{1, 1, 1};
    for (const Index3 step : settings_.steps) {
        margin = max_each(margin, max_each(step, -1 * step));
    }
    const Box block = to_window_axes(grown(box_, margin), settings_.plane);
    levels_ = Volume<std::int32_t>(block.size);
    gather_levels(source.levels, {.shape = settings_.plane, .masked = true}, 0, block, block.size.x,
                  levels_.values().data());
    counter_ = backend == Backend::reference ? make_reference_counter(levels_)
                                             : make_region_counter(levels_);
}

Region::~Region() = default;

Statistics Region::statistics(Group group, Aggregation aggregation,
                              const Progress& progress) const {
    expect(group != Group::shape, "the shape has a function of its own");
    if (group == Group::values ? source_.values.values().empty() || voxel_count(box_.size) == 0
                               : !counter_) {
        return mean_of({});
    }
    if (group != Group::values && group != Group::histogram) {
        return of_matrices(group, aggregation, progress);
    }
    std::vector<double> values(count_region(source_.region, box_));
    double* next = values.data();
    for_each_in(source_.region, box_, [&](Index3 at, std::int64_t index) {
        *next++ = group == Group::values ? source_.values[source_.start + at]
                                         : source_.levels.levels.values()[index];
    });
    const std::vector<Occurrence> found = occurrences(values);
    return group == Group::values ? value_statistics(found, source_.energy_shift, source_.voxel_mm3)
                                  : histogram_statistics(found);
}

Statistics Region::of_matrices(Group group, Aggregation aggregation,
                               const Progress& progress) const {
    const Surroundings around = surroundings_of(settings_, aggregation);
    const int slices = levels_.size().z;
    const int each = aggregation <= Aggregation::slice_merged_2d ? 1 : slices;
    std::vector<Statistics> matrices;
    for (int first = 0; first < slices; first += each) {
        progress(0);
        std::ranges::copy(
            matrix_statistics(*counter_, group, {first, first + each}, around, progress),
            std::back_inserter(matrices));
    }
    return mean_of(matrices);
}

}  // namespace chasm::texture
