#pragma once

// Brings two label images onto one grid, and compares them.

#include <variant>
#include "habitat/case.hpp"
#include "io/image_file.hpp"
#include "pipeline/compare/agreement.hpp"

namespace chasm::pipeline {

/// A file, or an image in the caller's memory.
using GivenImage = std::variant<std::filesystem::path, habitat::Image>;

struct ComparedLabels {
    LabelPair pair;
    LabelMatching matching;
    /// As chasm compare prints them.
    Json figures;
    /// For files that are to overlay the first.
    io::NiftiForms forms = {};
};

/// The second's nearest labels at the first's voxels. Throws Error for values that are no labels.
LabelPair pair_labels(const habitat::Image& first, const habitat::Image& second);

/// `scans` are none, or the two that the labels were made on, by which the second is registered.
ComparedLabels compare_labels(const std::array<GivenImage, 2>& labels,
                              const std::vector<GivenImage>& scans, bool same_model,
                              const habitat::Context& context);

}  // namespace chasm::pipeline
