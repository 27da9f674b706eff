#include "pipeline/stability/contours.hpp"

#include "core/distances.hpp"

namespace chasm::pipeline {
namespace {

/// Readers disagree along stretches of about this length.
constexpr double stretch_mm = 10;

/// That of the finest axis that the region can move along.
double contour_step(const Grid& grid) {
    double step = INFINITY;
    for (int axis = 0; axis < 3; ++axis) {
        step = grid.size[axis] > 1 ? std::min(step, grid.spacing.at(axis)) : step;
    }
    return std::isfinite(step) ? step : 1;
}

/// From -1 to 1, interpolated between random signs on a lattice.
Volume<double> slow_field(const Grid& grid, Index3 size, Random random) {
    filters::IndexMap to_lattice;
    std::array<int, 3> knots{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double step = to_lattice.matrix.at(4 * axis) =
            std::min(grid.spacing.at(axis) / stretch_mm, 0.5);
        to_lattice.offset.at(axis) = random.uniform(axis);
        knots.at(axis) = static_cast<int>(step * size[static_cast<int>(axis)]) + 3;
    }
    Volume<double> signs({knots[0], knots[1], knots[2]});
    for (std::uint64_t draw = 3; double& sign : signs.values()) {
        sign = random.bits(draw++) % 2 == 0 ? -1 : 1;
    }
    return filters::resample(signs, to_lattice, {{}, size}, filters::Interpolation::linear, 1);
}

}  // namespace

void make_room_for_contour(habitat::PlacedCase& subject, double mm) {
    const Grid& grid = subject.channels.front().grid;
    const auto along = [&](int axis) {
        return static_cast<int>(
            std::min<double>((mm + contour_step(grid)) / grid.spacing.at(axis), grid.size[axis]));
    };
    const Box wider = clipped(grown(subject.region_box, {along(0), along(1), along(2)}), grid.size);
    Mask region(wider.size);
    copy_box(subject.region, subject.region.box(), region, subject.region_box.start - wider.start);
    subject.region = std::move(region);
    subject.region_box = wider;
}

void move_contour(habitat::PlacedCase& subject, ContourChange change, double mm, Random random) {
    const Grid& grid = subject.channels.front().grid;
    const Mask drawn = std::move(subject.region);
    const Volume<float> to_inside = squared_distances(drawn, grid.spacing, false);
    const Volume<float> to_outside = squared_distances(drawn, grid.spacing, true);
    const Volume<double> warp = slow_field(grid, drawn.size(), random.stream("warp"));
    // Layers of voxels come and go whole. A slow dither of up to one voxel makes the outline move
    // by `mm` on average, also where that is less than a voxel.
    const Volume<double> dither = slow_field(grid, drawn.size(), random.stream("dither"));
    const double step = contour_step(grid);
    const std::int64_t least = std::max<std::int64_t>(count_region(drawn, drawn.box()) / 4, 8);
    subject.drawn = {};
    for (const double part : {1.0, 0.5, 0.25, 0.0}) {
        subject.region = drawn;
        for_each_voxel(part > 0 ? drawn.box() : Box{}, [&](Index3 at) {
            const double outwards =
                part * mm *
                (change == ContourChange::warped ? warp[at]
                                                 : (change == ContourChange::grown ? 1 : -1));
            const bool is_inside = drawn[at] != 0;
            const double reach = (is_inside ? -outwards : outwards) + step * (1 + dither[at]) / 2;
            if (reach > 0 &&
                (is_inside ? to_outside : to_inside)[at] < reach * reach * (1 - 1e-6)) {
                subject.region[at] = is_inside ? 0 : 1;
            }
        });
        if (count_region(subject.region, drawn.box()) >= least) {
            return;
        }
    }
}

}  // namespace chasm::pipeline
