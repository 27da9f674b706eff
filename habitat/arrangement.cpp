#include "habitat/arrangement.hpp"

#include <queue>

#include "core/distances.hpp"
#include "core/mosaic.hpp"
#include "habitat/region_descriptors.hpp"

namespace chasm::habitat {
namespace {

/// The lesions side by side, with a voxel of the outside around them.
Mask framed(const Volume<std::uint8_t>& labels, const Grid& grid) {
    const Mosaic mosaic = Mosaic::of(labels, {1, 1, 1});
    const Mask moved = mosaic.moves() ? mosaic.packed(labels) : Mask();
    const Mask& own = mosaic.moves() ? moved : labels;
    const Box box = bounding_box(own);
    const Index3 frame{grid.size.x > 1, grid.size.y > 1, grid.size.z > 1};
    Mask result(grown(box, frame).size);
    copy_box(own, box, result, frame);
    return result;
}

std::vector<double> depths_in(const Mask& labels, int habitats, const Grid& grid) {
    const Volume<float> squares = squared_distances(labels, grid.spacing, true);
    std::array<double, 256> sums{};
    std::array<double, 256> voxels{};
    for_each_in(labels, labels.box(), [&](Index3 /*place*/, std::int64_t at) {
        sums.at(labels.values()[at]) += std::sqrt(double{squares.values()[at]});
        ++voxels.at(labels.values()[at]);
    });
    std::vector<double> depths;
    for (int habitat = 1; habitat <= habitats; ++habitat) {
        depths.push_back(voxels.at(habitat) > 0 ? sums.at(habitat) / voxels.at(habitat) : NAN);
    }
    return depths;
}

std::vector<std::vector<double>> interaction_in(const Mask& labels, int habitats,
                                                const Grid& grid) {
    std::vector<std::vector<double>> areas;
    for (int higher = 0; higher <= habitats; ++higher) {
        areas.emplace_back(higher + 1);
    }
    double total = 0;
    for (int axis = 0; axis < 3; ++axis) {
        const Index3 step{axis == 0, axis == 1, axis == 2};
        std::vector<std::int64_t> faces(static_cast<std::size_t>(habitats + 1) * (habitats + 1));
        for_each_voxel({{}, labels.size() - step}, [&](Index3 at) {
            const auto [lower, higher] = std::minmax(labels[at], labels[at + step]);
            if (higher > 0 && higher <= habitats) {
                ++faces[higher * (habitats + 1) + lower];
            }
        });
        const double each = grid.spacing.at((axis + 1) % 3) * grid.spacing.at((axis + 2) % 3);
        for (int higher = 1; higher <= habitats; ++higher) {
            for (int lower = 0; lower <= higher; ++lower) {
                const double area =
                    each * static_cast<double>(faces[higher * (habitats + 1) + lower]);
                areas[higher][lower] += area;
                total += area;
            }
        }
    }
    for (std::vector<double>& row : areas) {
        std::ranges::for_each(row, [=](double& area) { area = total > 0 ? area / total : NAN; });
    }
    return areas;
}

}  // namespace

Volume<std::uint8_t> with_holes_marked(Volume<std::uint8_t> labels) {
    const Index3 size = labels.size();
    Mask unreached = with_label(labels, 0);
    std::ranges::for_each(unreached.values(), [](std::uint8_t& own) { own ^= 1; });
    std::queue<Index3> front;
    const auto reach = [&](Index3 at) {
        if (is_inside(at, size) && unreached[at] != 0) {
            unreached[at] = 0;
            front.push(at);
        }
    };
    const Index3 frame{size.x > 1, size.y > 1, size.z > 1};
    for_each_voxel(labels.box(), [&](Index3 at) {
        if (!is_inside(at - frame, size - 2 * frame)) {
            reach(at);
        }
    });
    for (; !front.empty(); front.pop()) {
        for (const Index3 step : {Index3{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}) {
            reach(front.front() + step);
            reach(front.front() - step);
        }
    }
    for_each_in(unreached, labels.box(), [&](Index3 at, std::int64_t /*index*/) {
        labels[at] = clustering::no_features_label;
    });
    return labels;
}

Arrangement arrangement_of(const Volume<std::uint8_t>& labels, int habitats, const Grid& grid,
                           bool resegmented) {
    const Mask own = resegmented ? with_holes_marked(framed(labels, grid)) : framed(labels, grid);
    return arrangement_from(depths_in(own, habitats, grid), interaction_in(own, habitats, grid));
}

Arrangement arrangement_from(std::vector<double> depth_mm, std::vector<std::vector<double>> areas) {
    const auto habitats = static_cast<int>(depth_mm.size());
    Arrangement result{std::move(depth_mm), std::move(areas)};
    double mean = 0;
    double squares = 0;
    for (int higher = 1; higher <= habitats; ++higher) {
        for (int lower = 0; lower <= higher; ++lower) {
            // Off the diagonal, the symmetric matrix has half of it on either side.
            const double share = result.interaction[higher][lower];
            const int apart = higher - lower;
            result.contrast += share * apart * apart;
            result.homogeneity += share / (1 + apart);
            result.energy += share * share / (apart > 0 ? 2 : 1);
            mean += share * (higher + lower) / 2;
            squares += share * (higher * higher + lower * lower) / 2;
        }
    }
    const double variance = squares - mean * mean;
    result.correlation = variance > 1e-12 ? 1 - result.contrast / (2 * variance) : NAN;
    return result;
}

}  // namespace chasm::habitat
