#include "som/mixture.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "core/portable_math.hpp"

namespace chasm::som {
namespace {

/// Samples are taken this many at a time, so that loops run across them.
constexpr std::size_t tile = 32;
using Tile = std::array<double, tile>;

/// In four strands, which vectors of any width can follow.
double dot_of(const Tile& a, const Tile& b) {
    std::array<double, 4> sums{};
    for (std::size_t first = 0; first < tile; first += 4) {
        for (std::size_t strand = 0; strand < 4; ++strand) {
            sums[strand] += a[first + strand] * b[first + strand];
        }
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

struct Gaussian {
    std::span<const double> mean;
    /// The covariance's Cholesky factor, with the inverses of its diagonal.
    std::vector<double> factor;
    /// Of the share times the density at the mean.
    double log_peak;

    Gaussian(const Mixture& mixture, std::size_t component) {
        const std::size_t size = mixture.features();
        mean = std::span(mixture.means).subspan(component * size, size);
        factor.assign(&mixture.covariances[component * size * size],
                      &mixture.covariances[component * size * size] + size * size);
        log_peak = portable::log(std::max(mixture.shares[component], 1e-300));
        for (std::size_t row = 0; row < size; ++row) {
            for (std::size_t column = 0; column <= row; ++column) {
                double& value = factor[row * size + column];
                // Rounding may leave nothing of a variance.
                const double least = std::max(1e-12 * value, 1e-150);
                for (std::size_t inner = 0; inner < column; ++inner) {
                    value -= factor[row * size + inner] * factor[column * size + inner];
                }
                value = column < row ? value * factor[column * size + column]
                                     : 1 / std::sqrt(std::max(value, least));
            }
            log_peak += portable::log(factor[row * size + row] / std::sqrt(2 * std::numbers::pi));
        }
    }
};

std::vector<Gaussian> gaussians_of(const Mixture& mixture) {
    std::vector<Gaussian> all;
    all.reserve(mixture.components());
    for (int component = 0; component < mixture.components(); ++component) {
        all.emplace_back(mixture, component);
    }
    return all;
}

/// The expectation step for one tile after another.
class Expectation {
public:
    explicit Expectation(const std::vector<Gaussian>& gaussians)
        : shares(gaussians.size()),
          gaussians_(gaussians),
          features_(gaussians.front().mean.size()),
          values_(features_),
          scratch_(features_) {}

    /// Takes up to a tile from the start of the rows. Returns how many.
    std::size_t take(std::span<const float> rows) {
        const std::size_t count = std::min(rows.size() / features_, tile);
        for (std::size_t lane = 0; lane < tile; ++lane) {
            for (std::size_t feature = 0; feature < features_; ++feature) {
                values_[feature][lane] = rows[std::min(lane, count - 1) * features_ + feature];
            }
        }
        Tile highest;
        highest.fill(-INFINITY);
        likeliest.fill(0);
        for (std::size_t component = 0; component < gaussians_.size(); ++component) {
            shares[component] = log_densities(gaussians_[component]);
            for (std::size_t lane = 0; lane < tile; ++lane) {
                likeliest[lane] = shares[component][lane] > highest[lane]
                                      ? static_cast<std::int32_t>(component)
                                      : likeliest[lane];
                highest[lane] = greater(highest[lane], shares[component][lane]);
            }
        }
        Tile totals{};
        for (Tile& own : shares) {
            for (std::size_t lane = 0; lane < tile; ++lane) {
                // Smaller shares would change no sum, and become slow to multiply.
                const double excess = own[lane] - highest[lane];
                totals[lane] += own[lane] = portable::exp(excess > -100 ? excess : -100);
            }
        }
        for (std::size_t lane = 0; lane < tile; ++lane) {
            log_likelihoods[lane] = highest[lane] + portable::log(totals[lane]);
            std::ranges::for_each(shares, [&](Tile& own) {
                own[lane] = lane < count ? own[lane] / totals[lane] : 0;
            });
        }
        return count;
    }

    /// The component's weight, and the weighted sums and lower products of offsets from its mean.
    void add_moments(std::size_t component, double* sums) {
        const Tile& weights = shares[component];
        Tile ones;
        ones.fill(1);
        *sums++ += dot_of(weights, ones);
        for (std::size_t feature = 0; feature < features_; ++feature) {
            Tile weighted;
            for (std::size_t lane = 0; lane < tile; ++lane) {
                scratch_[feature][lane] =
                    values_[feature][lane] - gaussians_[component].mean[feature];
                weighted[lane] = weights[lane] * scratch_[feature][lane];
            }
            *sums++ += dot_of(weighted, ones);
            for (std::size_t other = 0; other <= feature; ++other) {
                *sums++ += dot_of(weighted, scratch_[other]);
            }
        }
    }

    /// For each component.
    std::vector<Tile> shares;
    std::array<std::int32_t, tile> likeliest{};
    Tile log_likelihoods{};

private:
    Tile log_densities(const Gaussian& gaussian) {
        Tile result;
        result.fill(gaussian.log_peak);
        for (std::size_t feature = 0; feature < features_; ++feature) {
            const double* factors = &gaussian.factor[feature * features_];
            // Eight lanes stay in registers while the earlier features are taken off.
            for (std::size_t first = 0; first < tile; first += 8) {
                std::array<double, 8> rest{};
                for (std::size_t lane = 0; lane < 8; ++lane) {
                    rest[lane] = values_[feature][first + lane] - gaussian.mean[feature];
                }
                for (std::size_t earlier = 0; earlier < feature; ++earlier) {
                    for (std::size_t lane = 0; lane < 8; ++lane) {
                        rest[lane] -= factors[earlier] * scratch_[earlier][first + lane];
                    }
                }
                for (std::size_t lane = 0; lane < 8; ++lane) {
                    const double whitened = scratch_[feature][first + lane] =
                        rest[lane] * factors[feature];
                    result[first + lane] -= whitened * whitened / 2;
                }
            }
        }
        return result;
    }

    const std::vector<Gaussian>& gaussians_;
    std::size_t features_;
    std::vector<Tile> values_;
    std::vector<Tile> scratch_;
};

/// One pass: how well the mixture fits, and a better one. With `hard`, a sample belongs wholly to
/// its likeliest component.
std::pair<MixtureFit, Mixture> improved(const SampleSource& source, const Mixture& mixture,
                                        std::span<const double> floors, bool hard, int threads) {
    const std::size_t features = mixture.features();
    const std::size_t components = mixture.components();
    // Hits, and then the moments.
    const std::size_t each = 2 + features * (features + 3) / 2;
    const std::vector<Gaussian> gaussians = gaussians_of(mixture);
    const std::vector<double> sums = ordered_sums(
        source, components * each + 1, threads,
        [&](std::span<const float> rows, std::span<double> block) {
            for (Expectation step(gaussians); !rows.empty();) {
                const std::size_t count = step.take(rows);
                rows = rows.subspan(count * features);
                for (std::size_t lane = 0; lane < count; ++lane) {
                    block.back() += step.log_likelihoods[lane];
                    ++block[step.likeliest[lane] * each];
                    for (std::int32_t own = 0; hard && own < mixture.components(); ++own) {
                        step.shares[own][lane] = own == step.likeliest[lane] ? 1 : 0;
                    }
                }
                for (std::size_t component = 0; component < components; ++component) {
                    step.add_moments(component, &block[component * each + 1]);
                }
            }
        });
    const auto samples = static_cast<double>(source.count());
    MixtureFit fit{mixture, sums.back() / samples, {}};
    Mixture next = mixture;
    for (std::size_t component = 0; component < components; ++component) {
        const double* sum = &sums[component * each];
        fit.hits.push_back(static_cast<std::int64_t>(*sum++));
        const double weight = *sum++ + 1e-15;
        next.shares[component] = weight / samples;
        double* covariance = &next.covariances[component * features * features];
        std::vector<double> moves;
        for (std::size_t feature = 0; feature < features; ++feature) {
            next.means[component * features + feature] += moves.emplace_back(*sum++ / weight);
            for (std::size_t other = 0; other <= feature; ++other) {
                covariance[feature * features + other] = covariance[other * features + feature] =
                    *sum++ / weight - moves[feature] * moves[other];
            }
            covariance[feature * features + feature] += floors[feature];
        }
    }
    return {std::move(fit), std::move(next)};
}

}  // namespace

Mixture mixture_around(const SampleSource& source, std::span<const float> centres,
                       std::span<const double> floors, int threads) {
    const std::size_t features = source.features();
    Mixture spheres{std::vector<double>(centres.size() / features, 1),
                    {centres.begin(), centres.end()},
                    std::vector<double>(centres.size() * features)};
    for (std::size_t row = 0; row < centres.size(); ++row) {
        spheres.covariances[row * features + row % features] = std::ranges::max(floors);
    }
    return improved(source, spheres, floors, true, threads).second;
}

MixtureFit fit_mixture(const SampleSource& source, Mixture start, std::span<const double> floors,
                       double tolerance, int threads, const Progress& progress) {
    constexpr int most_rounds = 2000;
    double last = -INFINITY;
    for (int round = 1;; ++round) {
        progress(1.0 * round / most_rounds);
        auto [fit, next] = improved(source, start, floors, false, threads);
        if (round == most_rounds || fit.log_likelihood - last < tolerance) {
            return fit;
        }
        last = fit.log_likelihood;
        start = std::move(next);
    }
}

double log_likelihood(const Mixture& mixture, const SampleSource& source) {
    return improved(source, mixture, std::vector<double>(source.features()), false, 1)
        .first.log_likelihood;
}

Posteriors posteriors_of(const Mixture& mixture, std::span<const float> rows, int threads) {
    const std::int64_t features = mixture.features();
    const std::int64_t count = std::ssize(rows) / features;
    const std::vector<Gaussian> gaussians = gaussians_of(mixture);
    Posteriors result{std::vector<std::int32_t>(count), std::vector<float>(count)};
    parallel_ranges(count, 1024, threads, [&](std::int64_t row, std::int64_t end, int /*worker*/) {
        for (Expectation step(gaussians); row < end;) {
            const std::size_t taken =
                step.take(rows.subspan(row * features, (end - row) * features));
            for (std::size_t lane = 0; lane < taken; ++lane, ++row) {
                result.components[row] = step.likeliest[lane];
                result.probabilities[row] =
                    static_cast<float>(step.shares[step.likeliest[lane]][lane]);
            }
        }
    });
    return result;
}

}  // namespace chasm::som
