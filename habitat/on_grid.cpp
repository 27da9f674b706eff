#include "habitat/on_grid.hpp"

#include <cmath>

#include "core/error.hpp"

namespace chasm::habitat {
namespace {

/// In voxels of `from`, whose first one reaches from 0 to 1.
double place_in(const Grid& from, const Grid& to, int axis, int place) {
    return (place - (to.size[axis] - 1) / 2.0) * (to.spacing.at(axis) / from.spacing.at(axis)) +
           from.size[axis] / 2.0;
}

/// Finds the voxel of a region that is nearest to a point outside it, in millimetres.
class NearestVoxel {
public:
    NearestVoxel(const Mask& region, const std::array<double, 3>& spacing)
        : size_(region.size()), spacing_(spacing), runs_(std::int64_t{size_.y} * size_.z) {
        bool any = false;
        for_each_voxel(region.box(), [&](Index3 at) {
            if (region[at] != 0) {
                auto& runs = runs_[at.y + std::int64_t{size_.y} * at.z];
                if (runs.empty() || runs.back().second != at.x - 1) {
                    runs.emplace_back(at.x, at.x);
                }
                runs.back().second = at.x;
                any = true;
            }
        });
        expect(any, "the region has a voxel");
    }

    /// `point` is in voxels. Among equals, the first in raster order.
    Index3 operator()(const std::array<double, 3>& point) const {
        for (double radius = std::ranges::max(spacing_);; radius *= 2) {
            const auto bound = [&](int axis, double side) {
                return static_cast<int>(std::clamp<double>(
                    point.at(axis) + side * (radius / spacing_.at(axis) + 1), 0, size_[axis] - 1));
            };
            double least = INFINITY;
            Index3 nearest;
            for (int z = bound(2, -1); z <= bound(2, 1); ++z) {
                for (int y = bound(1, -1), end = bound(1, 1); y <= end; ++y) {
                    for (const auto& [first, last] : runs_[y + std::int64_t{size_.y} * z]) {
                        const Index3 at{
                            static_cast<int>(std::clamp<double>(point[0] + 0.5, first, last)), y,
                            z};
                        if (const double square = square_to(point, at); square < least) {
                            least = square;
                            nearest = at;
                        }
                    }
                }
            }
            if (least <= radius * radius) {
                return nearest;
            }
        }
    }

private:
    double square_to(const std::array<double, 3>& point, Index3 at) const {
        double sum = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double mm = (point.at(axis) - at[axis]) * spacing_.at(axis);
            sum += mm * mm;
        }
        return sum;
    }

    Index3 size_;
    std::array<double, 3> spacing_;
    /// For each line along x, the first and last place of each run.
    std::vector<std::vector<std::pair<int, int>>> runs_;
};

}  // namespace

std::array<std::vector<int>, 3> nearest_places(const Grid& to, const Grid& from, const Box& box) {
    std::array<std::vector<int>, 3> nearest;
    for (int axis = 0; axis < 3; ++axis) {
        for (int place = 0; place < to.size[axis]; ++place) {
            nearest.at(axis).push_back(
                static_cast<int>(
                    std::clamp<double>(place_in(from, to, axis, place), 0, from.size[axis] - 1)) -
                box.start[axis]);
        }
    }
    return nearest;
}

void Overlay::for_each_source(const std::function<void(Index3, Index3)>& visit) const {
    const std::array<std::vector<int>, 3> places = nearest_places(input_grid, grid, box);
    const NearestVoxel nearest(region, grid.spacing);
    for_each_voxel({input_region.start, input_region.mask.size()}, [&](Index3 at) {
        if (input_region.mask[at - input_region.start] == 0) {
            return;
        }
        const auto point = [&](int axis) {
            return place_in(grid, input_grid, axis, at[axis]) - 0.5 - box.start[axis];
        };
        const Index3 under{places[0][at.x], places[1][at.y], places[2][at.z]};
        visit(at, is_inside(under, box.size) && region[under] != 0
                      ? under
                      : nearest({point(0), point(1), point(2)}));
    });
}

}  // namespace chasm::habitat
