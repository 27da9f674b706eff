#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "filters/resample.hpp"

namespace chasm::filters {
namespace {

Index3 corner_of(const Box& box, Index3 side) {
    return box.start +
           Index3{side.x * (box.size.x - 1), side.y * (box.size.y - 1), side.z * (box.size.z - 1)};
}

}  // namespace

std::array<double, 3> IndexMap::operator()(const std::array<double, 3>& at) const {
    std::array<double, 3> result{};
    for (int row = 0; row < 3; ++row) {
        result[row] = offset[row] + matrix[3 * row] * at[0] + matrix[3 * row + 1] * at[1] +
                      matrix[3 * row + 2] * at[2];
    }
    return result;
}

IndexMap IndexMap::then(const IndexMap& next) const {
    IndexMap both{{}, next(offset)};
    for (int entry = 0; entry < 9; ++entry) {
        for (int inner = 0; inner < 3; ++inner) {
            both.matrix.at(entry) +=
                next.matrix.at(entry / 3 * 3 + inner) * matrix.at(3 * inner + entry % 3);
        }
    }
    return both;
}

IndexMap IndexMap::inverse() const {
    const auto at = [&](int row, int column) { return matrix.at(row % 3 * 3 + column % 3); };
    const auto cofactor = [&](int row, int column) {
        return at(row + 1, column + 1) * at(row + 2, column + 2) -
               at(row + 1, column + 2) * at(row + 2, column + 1);
    };
    const double determinant =
        at(0, 0) * cofactor(0, 0) + at(0, 1) * cofactor(0, 1) + at(0, 2) * cofactor(0, 2);
    IndexMap back;
    for (int entry = 0; entry < 9; ++entry) {
        back.matrix.at(entry) = cofactor(entry % 3, entry / 3) / determinant;
    }
    back.offset = back(std::array{-offset[0], -offset[1], -offset[2]});
    return back;
}

IndexMap IndexMap::into(const Box& box) const {
    return {matrix, {offset[0] - box.start.x, offset[1] - box.start.y, offset[2] - box.start.z}};
}

bool IndexMap::lossless() const {
    const auto is_whole = [](double value) { return value == std::floor(value); };
    bool permutes = std::ranges::count(matrix, 0.0) == 6;
    for (int axis = 0; axis < 3; ++axis) {
        permutes = permutes &&
                   std::abs(matrix.at(3 * axis) + matrix.at(3 * axis + 1) +
                            matrix.at(3 * axis + 2)) == 1 &&
                   std::abs(matrix.at(axis) + matrix.at(3 + axis) + matrix.at(6 + axis)) == 1;
    }
    return permutes && std::ranges::all_of(offset, is_whole);
}

IndexMap to_physical(const Grid& grid) {
    IndexMap map{grid.direction, grid.origin};
    for (int entry = 0; entry < 9; ++entry) {
        map.matrix.at(entry) *= grid.spacing.at(entry % 3);
    }
    return map;
}

IndexMap map_between(const Grid& from, const Grid& to) {
    const IndexMap exact = to_physical(from).then(to_physical(to).inverse());
    IndexMap snapped = exact;
    for (int entry = 0; entry < 9; ++entry) {
        // The spacing across a single slice means nothing.
        const bool single = from.size[entry % 3] == 1 && to.size[entry / 3] == 1;
        const double value = exact.matrix.at(entry) *
                             (single ? to.spacing.at(entry / 3) / from.spacing.at(entry % 3) : 1);
        snapped.matrix.at(entry) = std::round(value) + 0.0;
    }
    std::ranges::transform(exact.offset, snapped.offset.begin(),
                           [](double value) { return std::round(value); });
    bool close = snapped.lossless();
    for_each_voxel({{}, {2, 2, 2}}, [&](Index3 side) {
        const auto p = exact(corner_of({{}, from.size}, side));
        const auto q = snapped(corner_of({{}, from.size}, side));
        close = close && portable::length(p[0] - q[0], p[1] - q[1], p[2] - q[2]) <= 0.05;
    });
    return close ? snapped : exact;
}

Respaced respace(const Grid& source, const std::array<std::optional<double>, 3>& spacing,
                 Alignment alignment) {
    Respaced result{source, {}};
    result.grid.was_thick = thick_axis(source);
    std::array<double, 3> size{};
    for (int axis = 0; axis < 3; ++axis) {
        // A single slice keeps its thickness, and so its volume.
        const double wanted = source.size[axis] == 1
                                  ? source.spacing.at(axis)
                                  : spacing.at(axis).value_or(source.spacing.at(axis));
        // Spacings are often stored in single precision.
        const double ratio = wanted / source.spacing.at(axis);
        const double step = std::abs(ratio - 1) < 1e-6 ? 1 : ratio;
        size.at(axis) =
            step == 1 ? source.size[axis] : std::ceil(source.size[axis] / step * (1 - 1e-7));
        result.grid.spacing.at(axis) = wanted;
        result.to_source.matrix.at(4 * axis) = step;
        result.to_source.offset.at(axis) =
            alignment == Alignment::corner
                ? (step - 1) / 2
                : ((source.size[axis] - 1) - (size.at(axis) - 1) * step) / 2;
    }
    if (size[0] * size[1] * size[2] > 0x1p32 || std::ranges::max(size) > 0x1p30) {
        throw Error(
            fmt::format("resampling would give {} x {} x {} voxels, past the limit of 2^32; raise "
                        "preprocess.resample_mm",
                        size[0], size[1], size[2]));
    }
    result.grid.size = {static_cast<int>(size[0]), static_cast<int>(size[1]),
                        static_cast<int>(size[2])};
    result.grid.origin = to_physical(source)(result.to_source.offset);
    return result;
}

Box mapped_box(const Box& box, const IndexMap& map, Index3 size) {
    std::array<int, 3> low{size.x, size.y, size.z};
    std::array<int, 3> end{};
    for_each_voxel({{}, {2, 2, 2}}, [&](Index3 side) {
        const auto at = map(corner_of(grown(box, {1, 1, 1}), side));
        for (int axis = 0; axis < 3; ++axis) {
            const auto within = [&](double place) {
                return static_cast<int>(std::clamp<double>(place, 0, size[axis]));
            };
            low.at(axis) = std::min(low.at(axis), within(std::floor(at.at(axis))));
            end.at(axis) = std::max(end.at(axis), within(std::ceil(at.at(axis)) + 1));
        }
    });
    return {{low[0], low[1], low[2]}, {end[0] - low[0], end[1] - low[1], end[2] - low[2]}};
}

bool covers(Index3 size, const std::array<double, 3>& at) {
    constexpr double edge = 0.5 + 1e-6;
    return at[0] >= -edge && at[1] >= -edge && at[2] >= -edge && at[0] <= size.x - 1 + edge &&
           at[1] <= size.y - 1 + edge && at[2] <= size.z - 1 + edge;
}

}  // namespace chasm::filters
