#pragma once

// What the method `adaptive` learns of a cohort. docs/adaptive.md describes it.

#include <cstdint>
#include <vector>

#include "som/mixture.hpp"

namespace chasm::habitat {

/// What the images hold: one tissue, several distinct ones, or a continuum. Regions may also be too
/// small to tell.
enum class Verdict : std::uint8_t { unknown, one, distinct, continuum };

struct Finding {
    Verdict verdict = Verdict::unknown;
    /// The habitats that follow from it, whatever number was asked for.
    int count = 0;
};

struct Adaptation {
    Finding found;
    /// Falling. K tissues leave K - 1 of these eigenvalues above chance.
    std::vector<double> spectrum;
    /// For each feature that is a level, the deviation of a first blur within the slice.
    std::vector<double> blur_pixels;
    /// For each feature, the deviation of the Gaussian that gives its coarse values.
    std::vector<double> smoothing_mm;
    /// That of the neighbors who vote on a voxel's habitat.
    double reach_mm = 0;
    /// How much of what the habitats leave unexplained throughout a case is put down to its
    /// scanner.
    double offset_share = 0;
    /// Over the features that have a divisor. Without `coarse`, the nearest centre decides.
    som::Mixture coarse;
    som::Mixture fine;
};

}  // namespace chasm::habitat
