#include "io/dicom/polygons.hpp"

#include <algorithm>

namespace chasm::io::dicom {
namespace {

/// A polygon's voxels, as sorted runs [begin, end) of their places in a slice of the box.
using Runs = std::vector<std::pair<std::int64_t, std::int64_t>>;

Runs runs_inside(const Polygon& polygon, int across, int down, const Box& box) {
    std::vector<std::int64_t> crossings;
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
        const Vector& a = polygon[corner];
        const Vector& b = polygon[(corner + 1) % polygon.size()];
        const double top = std::min(a.at(down), b.at(down));
        const double bottom = std::max(a.at(down), b.at(down));
        for (auto line = static_cast<int>(std::ceil(top)); line < bottom; ++line) {
            const double place =
                a.at(across) +
                (b.at(across) - a.at(across)) * ((line - a.at(down)) / (b.at(down) - a.at(down)));
            crossings.push_back(std::int64_t{line - box.start[down]} * box.size[across] +
                                static_cast<int>(std::ceil(place)) - box.start[across]);
        }
    }
    std::ranges::sort(crossings);
    Runs runs;
    for (std::size_t entry = 0; entry + 1 < crossings.size(); entry += 2) {
        runs.emplace_back(crossings[entry], crossings[entry + 1]);
    }
    return runs;
}

/// For each voxel of the slice, whether it is inside. From the largest polygon down, each is a
/// hole if it lies in one that is none, but for a sliver.
std::vector<std::uint8_t> inside_polygons(const std::vector<Polygon>& polygons, Overlap overlap,
                                          int axis, int across, int down, const Box& box) {
    std::vector<std::pair<double, const Polygon*>> by_size;
    by_size.reserve(polygons.size());
    for (const Polygon& polygon : polygons) {
        by_size.emplace_back(-area_of(polygon, axis), &polygon);
    }
    std::ranges::sort(by_size);
    std::vector<std::uint8_t> inside(static_cast<std::size_t>(box.size[across]) * box.size[down]);
    for (const auto& [size, polygon] : by_size) {
        const Runs runs = runs_inside(*polygon, across, down, box);
        std::int64_t voxels = 0;
        std::int64_t covered = 0;
        for (const auto& [begin, end] : runs) {
            voxels += end - begin;
            covered += std::count(inside.begin() + begin, inside.begin() + end, 1);
        }
        const bool is_hole = 50 * covered >= 49 * voxels;
        for (const auto& [begin, end] : runs) {
            std::for_each(inside.begin() + begin, inside.begin() + end, [&](std::uint8_t& own) {
                own = (overlap == Overlap::cancels ? own != 0 : is_hole) ? 0 : 1;
            });
        }
    }
    return inside;
}

}  // namespace

void Extent::include(const Polygon& polygon) {
    for (const Vector& point : polygon) {
        std::ranges::transform(low, point, low.begin(), std::ranges::min);
        std::ranges::transform(high, point, high.begin(), std::ranges::max);
    }
}

double area_of(const Polygon& polygon, int axis) {
    double twice = 0;
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
        const Vector& a = polygon[corner];
        const Vector& b = polygon[(corner + 1) % polygon.size()];
        twice += (a.at((axis + 1) % 3) - b.at((axis + 1) % 3)) *
                 (a.at((axis + 2) % 3) + b.at((axis + 2) % 3));
    }
    return std::abs(twice) / 2;
}

std::vector<Vector> outline_points(const Polygon& polygon, int axis) {
    std::vector<Vector> points;
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
        const Vector& a = polygon[corner];
        const Vector& b = polygon[(corner + 1) % polygon.size()];
        int along = (axis + 1) % 3;
        int other = (axis + 2) % 3;
        if (std::abs(b.at(other) - a.at(other)) > std::abs(b.at(along) - a.at(along))) {
            std::swap(along, other);
        }
        const double length = b.at(along) - a.at(along);
        for (auto place =
                 static_cast<int>(std::ceil(std::min(a.at(along), b.at(along)) - centre_tolerance));
             place <= std::max(a.at(along), b.at(along)) + centre_tolerance; ++place) {
            Vector point{};
            point.at(along) = place;
            point.at(other) =
                std::lerp(a.at(other), b.at(other),
                          length == 0 ? 0 : std::clamp((place - a.at(along)) / length, 0.0, 1.0));
            points.push_back(point);
        }
    }
    return points;
}

void fill_slice(const std::vector<Polygon>& polygons, Overlap overlap, double tolerance, int axis,
                int slice, const Box& box, Mask& mask) {
    const int across = axis == 0 ? 1 : 0;
    const int down = axis == 2 ? 1 : 2;
    const auto set = [&](std::int64_t column, std::int64_t line) {
        std::array<int, 3> at{};
        at.at(axis) = slice - box.start[axis];
        at.at(down) = static_cast<int>(line);
        at.at(across) = static_cast<int>(column);
        mask[{at[0], at[1], at[2]}] = 1;
    };
    const std::vector<std::uint8_t> inside =
        inside_polygons(polygons, overlap, axis, across, down, box);
    for (std::int64_t place = 0; place < std::ssize(inside); ++place) {
        if (inside[place] != 0) {
            set(place % box.size[across], place / box.size[across]);
        }
    }
    for (const Polygon& polygon : polygons) {
        for (const Vector& at : outline_points(polygon, axis)) {
            if (is_centred(at.at(across), tolerance) && is_centred(at.at(down), tolerance)) {
                set(std::lround(at.at(across)) - box.start[across],
                    std::lround(at.at(down)) - box.start[down]);
            }
        }
    }
}

}  // namespace chasm::io::dicom
