#include "filters/information.hpp"

#include <numeric>
#include <utility>

#include "core/portable_math.hpp"
#include "core/quantile.hpp"
#include "core/random.hpp"

namespace chasm::filters {
namespace {

/// Outliers are clipped, since they would take most of the bins. Returns whether any values differ.
bool scale_to_bins(std::span<float> values, int bins) {
    const Random random(0);
    const std::size_t step = values.size() / 16384 + 1;
    std::vector<float> some;
    for (std::size_t first = 0; first + step <= values.size(); first += step) {
        if (const float value = values[first + random.bits(first) % step]; std::isfinite(value)) {
            some.push_back(value);
        }
    }
    const auto low = static_cast<float>(some.empty() ? 0 : quantile_of(some, 0.001));
    const auto high = static_cast<float>(some.empty() ? 0 : quantile_of(some, 0.999));
    // Interpolation must not round up into a further bin.
    const float most = static_cast<float>(bins) - 1e-3F;
    const float scale = high - low > 1e-30F ? most / (high - low) : 0;
    for (float& value : values) {
        const float place = (value - low) * scale;
        value = place > 0 && place < INFINITY ? lesser(place, most) : 0;
    }
    return scale > 0;
}

/// One at random in each cell of a lattice, in the voxels' order. They lie between voxels, since a
/// match of the grids would else pass for one of the images. And they keep off the very border,
/// where a resampled image fades into its padding.
MutualInformation::Points points_in(const Grid& grid, std::int64_t count) {
    const auto border = [&](int axis) {
        const int halves = std::min(grid.size[axis] / 9, 3);
        return halves / 2.0;
    };
    const auto extent = [&](int axis) { return grid.size[axis] - 1 - 2 * border(axis); };
    Index3 cells;
    double step = 0.1;
    do {
        const auto along = [&](int axis) {
            return static_cast<int>(std::clamp(extent(axis) / step, 1.0, 1e5));
        };
        cells = {along(0), along(1), along(2)};
        step *= 1.02;
    } while (voxel_count(cells) > count);
    const IndexMap to_space = to_physical(grid);
    const Random random(0);
    MutualInformation::Points points;
    for (std::vector<float>& own : points) {
        own.resize(round_up(voxel_count(cells), std::int64_t{MutualInformation::strands}));
    }
    const std::array widths{extent(0) / cells.x, extent(1) / cells.y, extent(2) / cells.z};
    for (std::int64_t at = 0; at < std::ssize(points[0]); ++at) {
        const Index3 cell = position_of(at % voxel_count(cells), cells);
        const std::uint64_t bits = random.bits(at);
        const auto along = [&](int axis) {
            const auto within = static_cast<std::uint16_t>(bits >> (16 * axis));
            return border(axis) + (cell[axis] + within / 65536.0) * widths.at(axis);
        };
        const std::array<double, 3> point = to_space(std::array{along(0), along(1), along(2)});
        for (int axis = 0; axis < 3; ++axis) {
            points.at(axis)[at] = static_cast<float>(point.at(axis));
        }
    }
    return points;
}

/// The Parzen window: the share of each of four bins, as a cubic in the place within the second.
constexpr std::array<std::array<double, 4>, 4> parzen{{{1.0 / 6, -0.5, 0.5, -1.0 / 6},
                                                       {2.0 / 3, 0, -1, 0.5},
                                                       {1.0 / 6, 0.5, 0.5, -0.5},
                                                       {0, 0, 0, 1.0 / 6}}};

}  // namespace

MutualInformation::MutualInformation(GriddedValues fixed, GriddedValues moving, std::int64_t points)
    : bins_(points > 50000 ? 60 : 28),
      moving_(std::move(moving.values)),
      to_moving_(to_physical(moving.grid).inverse()),
      points_(points_in(fixed.grid, points)) {
    const bool fixed_varies = scale_to_bins(fixed.values.values(), bins_);
    is_flat_ = !scale_to_bins(moving_.values(), bins_) || !fixed_varies;
    sample_cpu(fixed.values, to_physical(fixed.grid).inverse(), points_, samples_);
    rows_ = samples_.bins;
    for (std::int32_t& row : rows_) {
        row = std::max(row, 0) * bins_;
    }
}

MutualInformation::Value MutualInformation::at(const IndexMap& motion) {
    sample_cpu(moving_, to_voxels(motion), points_, samples_);
    // A point adds the powers of its place to one cell, and the window is applied to the cells.
    const int outside = bins_ * bins_;
    std::vector<std::array<double, 4>> powers(outside + 1);
    for (std::size_t at = 0; at < rows_.size(); ++at) {
        std::int32_t& cell = samples_.bins[at];
        cell = cell < 0 ? outside : cell + rows_[at];
        const double t = samples_.places[at];
        auto& [count, sum, squares, cubes] = powers[cell];
        count += 1;
        sum += t;
        squares += t * t;
        cubes += t * t * t;
    }
    const double count = static_cast<double>(rows_.size()) - powers[outside][0];
    // Few points that happen to match would look like much information.
    if (16 * count < static_cast<double>(rows_.size())) {
        return {};
    }
    const std::size_t columns = bins_ + 3;
    std::vector<double> joint(bins_ * columns);
    std::vector<double> of_fixed(bins_);
    std::vector<double> of_moving(columns);
    for (int cell = 0; cell < outside; ++cell) {
        const std::array<double, 4>& own = powers[cell];
        for (int tap = 0; tap < 4 && own[0] > 0; ++tap) {
            const double share =
                std::inner_product(own.begin(), own.end(), parzen[tap].begin(), 0.0) / count;
            joint[cell / bins_ * columns + cell % bins_ + tap] += share;
            of_fixed[cell / bins_] += share;
            of_moving[cell % bins_ + tap] += share;
        }
    }
    Value value;
    for (std::size_t at = 0; at < joint.size(); ++at) {
        const double share = std::exchange(joint[at], 0);
        if (share > 1e-16) {
            joint[at] = portable::log(share / (of_moving[at % columns] * of_fixed[at / columns]));
            value.nats += share * joint[at];
        }
    }
    std::vector<float> quadratics(4 * powers.size());
    for (int cell = 0; cell < outside; ++cell) {
        for (int power = 1; power < 4 && powers[cell][0] > 0; ++power) {
            double sum = 0;
            for (int tap = 0; tap < 4; ++tap) {
                sum += parzen[tap][power] * joint[cell / bins_ * columns + cell % bins_ + tap];
            }
            quadratics[4 * cell + power - 1] = static_cast<float>(power * sum / count);
        }
    }
    value.slopes = slopes_cpu(points_, samples_, quadratics);
    return value;
}

}  // namespace chasm::filters
