#pragma once

// The whole method on small cohorts, for what passes between its steps.

#include "habitat/habitat.hpp"
#include "verify/images.hpp"

namespace chasm::verify {

struct MethodCase {
    std::string name;
    habitat::Settings settings;
    Pattern pattern = Pattern::ct_like;
    /// Each further case is a voxel wider.
    Index3 size{24, 17, 1};
    RegionKind region = RegionKind::ragged;
    int cases = 1;
    /// Multiplies the images' values.
    double gain = 1;

    /// Each case has an image for each channel.
    std::vector<habitat::Case> cohort() const;
};

const std::vector<MethodCase>& method_cases();

/// The least that runs each kernel between the features and the labels.
MethodCase short_method_case();

/// Throws Error, naming the case, unless the model and each case's labels have the CPU's bits.
void check_same_bits_as_cpu(const MethodCase& test, const Execution& execution);

}  // namespace chasm::verify
