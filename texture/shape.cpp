#include "texture/shape.hpp"

// The same bits on every processor.
#define EIGEN_DONT_VECTORIZE
#define EIGEN_DONT_PARALLELIZE
#define EIGEN_NO_CPUID
// ITK compiles Eigen with other settings, and the linker must not mix the two.
#define Eigen chasm_eigen  // NOLINT(readability-identifier-naming)
#include <Eigen/Eigenvalues>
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

void measure_surface(const Mask& region, const Box& box, const Point& spacing, Statistics& result) {
    using namespace of_shape;
    const Index3 size = 2 * box.size + Index3{3, 3, 3};
    LineEnds along_x(size, 0);
    LineEnds along_y(size, 1);
    std::array<std::int64_t, 256> cubes{};
    // By the divergence theorem for the field (x, 0, 0): six times the volume, in half voxels.
    std::int64_t volume = 0;
    for_each_crossed_cube(region, box, [&](Index3 at, unsigned corners) {
        ++cubes[corners];
        for (const auto& [a, b, c] : triangles_in_cube(corners)) {
            volume += std::int64_t{6 * at.x + a.x + b.x + c.x} *
                      ((b.y - a.y) * (c.z - a.z) - (b.z - a.z) * (c.y - a.y));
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
        for (const auto& [a, b, c] : triangles_in_cube(corners)) {
            result[surface_area] += static_cast<double>(cubes[corners]) *
                                    in_mm(b - a, half).cross(in_mm(c - a, half)).norm() / 2;
        }
    }
    result[mesh_volume] = static_cast<double>(volume) / 6 * half.prod();
    result[surface_volume_ratio] = result[surface_area] / result[mesh_volume];
    const double of_sphere = 36 * std::numbers::pi * result[mesh_volume] * result[mesh_volume];
    result[sphericity] = portable::exp(portable::log(of_sphere) / 3) / result[surface_area];
    result[diameter] = widest(along_x.in_planes(-1, half));
    result[diameter_xy] = widest(along_x.in_planes(2, half));
    result[diameter_xz] = widest(along_x.in_planes(1, half));
    result[diameter_yz] = widest(along_y.in_planes(0, half));
}

void measure_axes(const Mask& region, const Box& box, const Point& spacing, Statistics& result) {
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
            (count - 1);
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

}  // namespace

Statistics shape_statistics(const Mask& region, const std::array<double, 3>& spacing) {
    Statistics result{};
    const Box box = bounding_box(region);
    if (voxel_count(box.size) == 0) {
        result.fill(NAN);
        return result;
    }
    measure_surface(region, box, Point(spacing.data()), result);
    measure_axes(region, box, Point(spacing.data()), result);
    return result;
}

}  // namespace chasm::texture
