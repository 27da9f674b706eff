#include "texture/shape.hpp"

#include "core/eigen.hpp"

#include <Eigen/Geometry>

#include <numbers>

#include "core/portable_math.hpp"
#include "texture/surface.hpp"

namespace chasm::texture {
namespace {

using Point = Eigen::Vector3d;

Point in_mm(Index3 at, const Point& unit) {
    return Point(at.x, at.y, at.z).cwiseProduct(unit);
}

/// The first and the last vertex on each line along an axis. Only they can lie farthest apart.
class LineEnds {
public:
    LineEnds(Index3 size, int axis) : axis_(axis), ends_(across(size, 1), {INT32_MAX, -1}) {}

    void add(Index3 vertex) {
        auto& [first, last] = ends_[across(vertex, 0)];
        first = std::min(first, vertex[axis_]);
        last = std::max(last, vertex[axis_]);
    }

    /// Grouped by their place along the `normal` axis, or all together for -1.
    std::vector<std::vector<Point>> in_planes(int normal, const Point& unit) const {
        std::vector<std::vector<Point>> planes(normal < 0 ? 1 : ends_.size()[normal]);
        for_each_voxel(ends_.box(), [&](Index3 line) {
            if (const auto [first, last] = ends_[line]; last >= 0) {
                for (const int end : {first, last}) {
                    planes[normal < 0 ? 0 : line[normal]].push_back(in_mm(across(line, end), unit));
                }
            }
        });
        return planes;
    }

private:
    Index3 across(Index3 at, int along) const {
        (axis_ == 0 ? at.x : at.y) = along;
        return at;
    }

    int axis_;
    Volume<std::pair<int, int>> ends_;
};

double widest(std::vector<std::vector<Point>> groups) {
    double best = 0;
    for (std::vector<Point>& points : groups) {
        Eigen::AlignedBox3d box;
        std::ranges::for_each(points, [&](const Point& point) { box.extend(point); });
        // Two points lie no further apart than their distances from the centre add up to.
        const auto radius = [&](const Point& point) { return (point - box.center()).norm(); };
        std::ranges::sort(points, std::greater(), radius);
        std::vector<double> radii(points.size());
        std::ranges::transform(points, radii.begin(), radius);
        for (std::size_t one = 1; one < points.size(); ++one) {
            for (std::size_t other = 0;
                 other < one && (radii[one] + radii[other]) * (1 + 1e-12) > best; ++other) {
                best = std::max(best, (points[one] - points[other]).norm());
            }
        }
    }
    return best;
}

/// Calls `visit(first corner, bits of the corners)` for each cube that the surface crosses. The
/// box's first voxel is at (1, 1, 1).
template <class Visit>
void for_each_crossed_cube(const Mask& region, const Box& box, const Visit& visit) {
    std::vector<std::uint8_t> columns(box.size.x + 2);
    for_each_voxel({{}, {1, box.size.y + 1, box.size.z + 1}}, [&](Index3 line) {
        std::ranges::fill(columns, 0);
        for_each_voxel({{}, {1, 2, 2}}, [&](Index3 corner) {
            if (const Index3 at = line + corner - Index3{0, 1, 1}; is_inside(at, box.size)) {
                const std::uint8_t* inside = &region[box.start + at];
                const unsigned bit = 1U << linear_index(corner, {2, 2, 2});
                std::transform(inside, inside + box.size.x, &columns[1], &columns[1],
                               [=](std::uint8_t own, std::uint8_t bits) {
                                   return own != 0 ? bits | bit : bits;
                               });
            }
        });
        const int length = all_zero(std::as_bytes(std::span(columns))) ? 0 : box.size.x + 1;
        for (int x = 0; x < length; ++x) {
            if (const unsigned corners = columns[x] | columns[x + 1] << 1; corners % 255 != 0) {
                visit(Index3{x, line.y, line.z}, corners);
            }
        }
    });
}

void measure_surface(const Mask& region, const Box& box, const Point& spacing, bool as_pyradiomics,
                     Statistics& result) {
    using namespace of_shape;
    const Index3 size = 2 * box.size + Index3{3, 3, 3};
    LineEnds along_x(size, 0);
    LineEnds along_y(size, 1);
    std::array<std::int64_t, 256> cubes{};
    // Six times the volume of the tetrahedra from the origin, in half voxels.
    std::int64_t volume = 0;
    for_each_crossed_cube(region, box, [&](Index3 at, unsigned corners) {
        ++cubes[corners];
        for (const auto& [a, b, c] : triangles_in_cube(corners, as_pyradiomics)) {
            const Index3 corner = 2 * at + a;
            const Index3 u = b - a;
            const Index3 v = c - a;
            volume += std::int64_t{corner.x} * (u.y * v.z - u.z * v.y) +
                      std::int64_t{corner.y} * (u.z * v.x - u.x * v.z) +
                      std::int64_t{corner.z} * (u.x * v.y - u.y * v.x);
        }
        // Each edge is the first corner's in one cube.
        for (const Index3 edge : {Index3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
            if (((corners ^ corners >> linear_index(edge, {2, 2, 2})) & 1U) != 0) {
                along_x.add(2 * at + edge);
                along_y.add(2 * at + edge);
            }
        }
    });
    const Point half = spacing / 2;
    for (unsigned corners = 0; corners < cubes.size(); ++corners) {
        for (const auto& [a, b, c] : triangles_in_cube(corners, as_pyradiomics)) {
            result[surface_area] += static_cast<double>(cubes[corners]) *
                                    in_mm(b - a, half).cross(in_mm(c - a, half)).norm() / 2;
        }
    }
    result[mesh_volume] = static_cast<double>(volume) / 6 * half.prod();
    result[surface_volume_ratio] = result[surface_area] / result[mesh_volume];
    const double of_sphere = 36 * std::numbers::pi * result[mesh_volume] * result[mesh_volume];
    result[sphericity] = portable::exp(portable::log(of_sphere) / 3) / result[surface_area];
    result[spherical_disproportion] = 1 / result[sphericity];
    result[compactness_2] = result[sphericity] * result[sphericity] * result[sphericity];
    result[compactness_1] = std::sqrt(result[compactness_2]) / (6 * std::numbers::pi);
    result[diameter] = widest(along_x.in_planes(-1, half));
    result[diameter_xy] = widest(along_x.in_planes(2, half));
    result[diameter_xz] = widest(along_x.in_planes(1, half));
    result[diameter_yz] = widest(along_y.in_planes(0, half));
}

void measure_axes(const Mask& region, const Box& box, const Point& spacing, bool as_pyradiomics,
                  Statistics& result) {
    using namespace of_shape;
    double count = 0;
    Point sum = Point::Zero();
    Eigen::Matrix3d products = Eigen::Matrix3d::Zero();
    for_each_in(region, box, [&](Index3 at, std::int64_t /*index*/) {
        const Point own = in_mm(at - box.start, Point::Ones());
        count += 1;
        sum += own;
        products += own * own.transpose();
    });
    result[voxel_volume] = count * spacing.prod();
    std::fill(&result[major_axis], &result[flatness] + 1, NAN);
    if (count > 1) {
        const Eigen::Matrix3d covariance =
            (products - sum * sum.transpose() / count).cwiseProduct(spacing * spacing.transpose()) /
            (as_pyradiomics ? count : count - 1);
        const Point deviations =
            Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(covariance, Eigen::EigenvaluesOnly)
                .eigenvalues()
                .cwiseMax(0)
                .cwiseSqrt();
        result[major_axis] = 4 * deviations[2];
        result[minor_axis] = 4 * deviations[1];
        result[least_axis] = 4 * deviations[0];
        result[elongation] = deviations[1] / deviations[2];
        result[flatness] = deviations[0] / deviations[2];
    }
}

/// By marching squares, after the others. Pixels that touch only at a corner stay apart.
void measure_outline(const Mask& region, const Box& box, const Point& spacing, Statistics& result) {
    using namespace of_shape;
    std::fill(&result[mesh_surface], &result[elongation_2d] + 1, NAN);
    const int across = std::ranges::min({2, 1, 0}, {}, [&](int axis) { return box.size[axis]; });
    if (box.size[across] > 1) {
        return;
    }
    const Index3 first{across != 0, across == 0, 0};
    const Index3 second{0, across == 2, across != 2};
    const double width = in_mm(first, spacing).sum();
    const double height = in_mm(second, spacing).sum();
    const double slant = std::sqrt(width * width + height * height) / 2;
    double eighths = 0;
    result[perimeter] = 0;
    for_each_voxel({Index3{} - first - second, box.size + first + second}, [&](Index3 at) {
        const auto is_in = [&](Index3 step) {
            return is_inside(at + step, box.size) && region[box.start + at + step] != 0;
        };
        const std::array corners{is_in({}), is_in(first), is_in(second), is_in(first + second)};
        const auto count = std::ranges::count(corners, true);
        const bool is_halved = count == 2 && corners[0] != corners[3];
        eighths += is_halved ? 4 : std::array{0, 1, 2, 7, 8}.at(count);
        result[perimeter] += is_halved ? (corners[0] == corners[1] ? width : height)
                                       : slant * std::array{0, 1, 2, 1, 0}.at(count);
    });
    result[mesh_surface] = eighths / 8 * width * height;
    result[pixel_surface] = result[voxel_volume] / spacing[across];
    result[perimeter_surface_ratio] = result[perimeter] / result[mesh_surface];
    result[sphericity_2d] =
        2 * std::sqrt(std::numbers::pi * result[mesh_surface]) / result[perimeter];
    result[diameter_2d] = result.at(diameter_yz - across);
    result[major_axis_2d] = result[major_axis];
    result[minor_axis_2d] = result[minor_axis];
    result[elongation_2d] = result[elongation];
}

}  // namespace

Statistics shape_statistics(const Mask& region, const std::array<double, 3>& spacing,
                            bool as_pyradiomics) {
    Statistics result{};
    const Box box = bounding_box(region);
    if (voxel_count(box.size) == 0) {
        result.fill(NAN);
        return result;
    }
    measure_surface(region, box, Point(spacing.data()), as_pyradiomics, result);
    measure_axes(region, box, Point(spacing.data()), as_pyradiomics, result);
    measure_outline(region, box, Point(spacing.data()), result);
    return result;
}

}  // namespace chasm::texture
