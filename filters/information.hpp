#pragma once

// Mattes' mutual information of two images under a motion, and its gradient.

#include <array>
#include <vector>

#include "filters/resample.hpp"

namespace chasm::filters {

struct GriddedValues {
    Grid grid;
    Volume<float> values;
};

class MutualInformation {
public:
    struct Value {
        double nats = 0;
        /// By each entry of the map to the moving image's voxels: a row of its matrix, and then
        /// that row's offset.
        std::array<std::array<double, 4>, 3> slopes{};
    };

    /// At about that many points of the fixed image. Values that are not finite count as the
    /// lowest.
    MutualInformation(GriddedValues fixed, GriddedValues moving, std::int64_t points);

    bool is_flat() const { return is_flat_; }
    /// From a motion in space.
    IndexMap to_voxels(const IndexMap& motion) const { return motion.then(to_moving_); }
    Value at(const IndexMap& motion);

    /// Vectors of any width fit a whole number of times into this many points.
    static constexpr std::size_t strands = 16;

    /// What an image has at each point.
    struct Samples {
        /// Its bin, or -1 outside the image, and its place within that.
        std::vector<std::int32_t> bins;
        std::vector<float> places;
        std::array<std::vector<float>, 3> gradient;
    };
    using Points = std::array<std::vector<float>, 3>;

private:
    int bins_;
    bool is_flat_ = false;
    /// In bins.
    Volume<float> moving_;
    IndexMap to_moving_;
    Points points_;
    /// For each point, the first cell of its fixed bin's row.
    std::vector<std::int32_t> rows_;
    Samples samples_;
};

/// Interpolates linearly, at the voxel positions that the map gives. Values must lie from 0 on.
void sample_cpu(const Volume<float>& image, const IndexMap& to_voxels,
                const MutualInformation::Points& points, MutualInformation::Samples& samples);

/// Sums over the points: a cell's quadratic in the place, times the gradient, times the point.
/// `samples.bins` holds the cells, and `quadratics` has four numbers for each.
std::array<std::array<double, 4>, 3> slopes_cpu(const MutualInformation::Points& points,
                                                const MutualInformation::Samples& samples,
                                                std::span<const float> quadratics);

}  // namespace chasm::filters
