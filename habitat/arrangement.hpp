#pragma once

// How habitats lie in a region, in millimetres, so that thick slices do not distort it.

#include <cmath>
#include <vector>

#include "core/grid.hpp"
#include "core/volume.hpp"

namespace chasm::habitat {

struct Arrangement {
    /// For each habitat from 1: the mean distance to the nearest voxel outside the region. NaN for
    /// an absent one.
    std::vector<double> depth_mm;
    /// [higher][lower], where 0 is the outside: the share of the area of all faces that lies
    /// between the two. Faces of the labels 254 and 255 do not count.
    std::vector<std::vector<double>> interaction;
    /// Of that matrix, made symmetric. They depend on how the habitats are numbered.
    double contrast = 0;
    double homogeneity = 0;
    double correlation = 0;
    double energy = 0;
};

/// `labels` are a part of the grid that holds the region. Beyond the grid is outside, except across
/// an axis of one voxel. `resegmented` takes its holes as with_holes_marked() does.
Arrangement arrangement_of(const Volume<std::uint8_t>& labels, int habitats, const Grid& grid,
                           bool resegmented = false);

/// With the four figures of that interaction.
Arrangement arrangement_from(std::vector<double> depth_mm, std::vector<std::vector<double>> areas);

/// Gives label 254 to the voxels that the region encloses. Those that `range` or `outlier_sigma`
/// dropped are no surface, and no ring.
Volume<std::uint8_t> with_holes_marked(Volume<std::uint8_t> labels);

}  // namespace chasm::habitat
