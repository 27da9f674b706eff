#pragma once

// Step 4. predict() gives each region voxel the habitat of its best matching unit or nearest
// centroid, and then treats small pieces. The case need not have been among the model's training
// cases.

#include "habitat/fit.hpp"

namespace chasm::habitat {

struct Labels {
    Grid grid;
    Grid input_grid;
    /// The features' picture. `values` cover it, and all other voxels of the grid are 0.
    Box box;
    /// 0 outside the region, and habitats from 1. See clustering/descriptors.hpp for 254 and 255.
    Volume<std::uint8_t> values;
    int habitats = 0;
    /// For each row of the features, its best matching unit; -1 without features.
    std::vector<std::int32_t> units = {};
    /// The mean distance to those units, over some thousands of evenly spread voxels.
    double quantization_error = 0;
    InputRegion input_region = {};
    /// With Assign::centroid, it covers the box: 1 - d1/d2, from the distances to the two nearest
    /// centroids; likewise with k-means, and with a mixture the posterior. 0 outside the region,
    /// without features, and in small pieces.
    Volume<float> confidence = {};
    /// With supervoxels, that of each row from 0; -1 without features.
    std::vector<std::int32_t> supervoxels = {};

    /// `units` or `supervoxels` in the box, with that much added to each.
    Volume<std::int32_t> spread(std::span<const std::int32_t> by_row, int added, int outside) const;
    /// Puts values that cover the box on the input grid.
    Overlay overlay() const;

    /// The whole label image, to overlay the first channel. Labels cover the mask and nothing else,
    /// less what preprocessing dropped.
    Volume<std::uint8_t> on_input_grid() const;
};

/// The features must have been extracted with the model's settings.
Labels predict(const Model& model, const CaseFeatures& features, const Context& context = {});

}  // namespace chasm::habitat
