#pragma once

// A Gaussian mixture with full covariances, fitted by expectation and maximization. Sums have a
// fixed order, so threads, streaming and a card that holds the samples change no bit.

#include <span>
#include <utility>
#include <vector>

#include "som/samples.hpp"

namespace chasm::som {

inline constexpr int max_mixture_features = 256;

struct Mixture {
    /// For each component: its share, its mean, and its covariance matrix.
    std::vector<double> shares;
    std::vector<double> means;
    std::vector<double> covariances;

    int components() const { return static_cast<int>(shares.size()); }
    int features() const { return static_cast<int>(means.size() / shares.size()); }
};

struct MixtureFit {
    Mixture mixture;
    /// The samples' mean.
    double log_likelihood = 0;
    /// The samples for which each component is the likeliest.
    std::vector<std::int64_t> hits;
};

/// Of the samples that are nearest to each centre. `floors` is added to the features' variances.
Mixture mixture_around(const SampleSource& source, std::span<const float> centres,
                       std::span<const double> floors, int threads);

/// Improves it until a round gains less than `tolerance` in the log-likelihood.
MixtureFit fit_mixture(const SampleSource& source, Mixture start, std::span<const double> floors,
                       double tolerance, int threads, const Progress& progress = ignore_progress);

/// The samples' mean.
double log_likelihood(const Mixture& mixture, const SampleSource& source);

/// One round: how well the mixture fits, and a better one.
std::pair<MixtureFit, Mixture> improve_mixture(const SampleSource& source, const Mixture& mixture);

/// For each row and component, the logarithm of its share times its density.
std::vector<float> log_densities(const Mixture& mixture, std::span<const float> rows, int threads);

struct Posteriors {
    /// For each row, its likeliest component, the lowest among equals, and the probability of that.
    std::vector<std::int32_t> components;
    std::vector<float> probabilities;
};
Posteriors posteriors_of(const Mixture& mixture, std::span<const float> rows, int threads);

}  // namespace chasm::som
