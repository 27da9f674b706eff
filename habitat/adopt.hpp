#pragma once

// Habitats that were found elsewhere, as describe() takes them.

#include "habitat/case.hpp"
#include "habitat/predict.hpp"

namespace chasm::habitat {

/// Each region voxel takes the nearest label, or 254 where that is 0. Labels without geometry must
/// have the first channel's size. Without a number of `habitats`, it is the highest label.
Labels adopt_labels(const Image& labels, const CaseFeatures& features, std::optional<int> habitats,
                    const Context& context = {}, const Doubts& accepted = {});

}  // namespace chasm::habitat
