#pragma once

// One pass of a mixture over samples. The CPU and the card follow the formulas and the order here,
// and so give equal bits.

#include <cmath>
#include <span>
#include <vector>

#include "core/portable_math.hpp"
#include "som/mixture.hpp"

namespace chasm::som {

/// A mixture, as passes take it. For each component, `numbers` has the logarithm of its share
/// times its peak density, its mean, and then by rows the lower triangle of the matrix that
/// whitens an offset from the mean.
struct Gaussians {
    const double* numbers;
    int components;
    int features;
    /// Whether a sample belongs wholly to its likeliest component.
    bool hard = false;

    CHASM_SHARED static int triangle(int rows) { return rows * (rows + 1) / 2; }
    CHASM_SHARED int numbers_each() const { return triangle(features + 1); }
    CHASM_SHARED double log_peak(int component) const {
        return numbers[component * numbers_each()];
    }
    CHASM_SHARED const double* mean(int component) const {
        return numbers + component * numbers_each() + 1;
    }
    CHASM_SHARED const double* whitening(int component, int row) const {
        return mean(component) + features + triangle(row);
    }

    // A pass sums, for each component, its hits and then the lower triangle of its moments: of 1
    // and each offset from its mean, times its share of the sample. The log-likelihoods come last.
    // Each sum takes one sample after another, by a fused multiply-add of (share times the row's
    // factor) and the column's, in the blocks of ordered_sums().
    CHASM_SHARED int sums_each() const { return 1 + triangle(features + 1); }
    CHASM_SHARED int sums() const { return components * sums_each() + 1; }

    CHASM_SHARED double log_density(int component, const float* sample) const {
        double squares = 0;
        for (int row = 0; row < features; ++row) {
            double whitened = 0;
            for (int column = 0; column <= row; ++column) {
                whitened = std::fma(whitening(component, row)[column],
                                    sample[column] - mean(component)[column], whitened);
            }
            squares = std::fma(whitened, whitened, squares);
        }
        return log_peak(component) - squares / 2;
    }
};

/// The logarithm of a density over the highest one.
CHASM_SHARED double log_relative(double log_density, double highest) {
    // Smaller shares would change no sum, and become slow to multiply.
    const double excess = log_density - highest;
    return excess > -100 ? excess : -100;
}

/// Adds a block's samples to sums that are 0.
void sum_pass_cpu(const Gaussians& gaussians, std::span<const float> rows, std::span<double> sums);

void find_posteriors_cpu(const Gaussians& gaussians, std::span<const float> rows,
                         std::int32_t* components, float* probabilities);

/// A row for each sample.
void find_log_densities_cpu(const Gaussians& gaussians, std::span<const float> rows,
                            float* densities);

/// The sums of all samples; none if the source has no rows on a card, or the card no room.
std::vector<double> sum_pass_on_card(const Gaussians& gaussians, const SampleSource& source);

}  // namespace chasm::som
