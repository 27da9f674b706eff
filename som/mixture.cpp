#include "som/mixture.hpp"

#include <algorithm>

#include <cmath>
#include <numbers>

#include "core/parallel.hpp"
#include "som/mixture_pass.hpp"

namespace chasm::som {
namespace {

/// As Gaussians::numbers.
std::vector<double> numbers_of(const Mixture& mixture) {
    const std::size_t size = mixture.features();
    std::vector<double> numbers;
    for (std::size_t component = 0; component < mixture.shares.size(); ++component) {
        // The covariance's Cholesky factor, with the inverses of its diagonal.
        std::vector<double> factor(&mixture.covariances[component * size * size],
                                   &mixture.covariances[component * size * size] + size * size);
        double log_peak = portable::log(std::max(mixture.shares[component], 1e-300));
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
        numbers.push_back(log_peak);
        std::copy_n(&mixture.means[component * size], size, std::back_inserter(numbers));
        // Its inverse takes its place, a row at a time.
        for (std::size_t row = 0; row < size; ++row) {
            for (std::size_t column = 0; column < row; ++column) {
                double sum = 0;
                for (std::size_t inner = column; inner < row; ++inner) {
                    sum -= factor[row * size + inner] * factor[inner * size + column];
                }
                factor[row * size + column] = sum * factor[row * size + row];
            }
            std::copy_n(&factor[row * size], row + 1, std::back_inserter(numbers));
        }
    }
    return numbers;
}

/// One pass: how well the mixture fits, and a better one. With `hard`, a sample belongs wholly to
/// its likeliest component.
std::pair<MixtureFit, Mixture> improved(const SampleSource& source, const Mixture& mixture,
                                        std::span<const double> floors, bool hard, int threads) {
    const std::size_t features = mixture.features();
    const std::size_t components = mixture.components();
    const std::vector<double> numbers = numbers_of(mixture);
    const Gaussians gaussians{numbers.data(), mixture.components(), mixture.features(), hard};
    const std::size_t each = gaussians.sums_each();
    std::vector<double> sums = sum_pass_on_card(gaussians, source);
    if (sums.empty()) {
        sums = ordered_sums(source, gaussians.sums(), threads,
                            [&](std::span<const float> rows, std::span<double> block) {
                                sum_pass_cpu(gaussians, rows, block);
                            });
    }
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

std::pair<MixtureFit, Mixture> improve_mixture(const SampleSource& source, const Mixture& mixture) {
    return improved(source, mixture, std::vector<double>(source.features()), false, 1);
}

double log_likelihood(const Mixture& mixture, const SampleSource& source) {
    return improve_mixture(source, mixture).first.log_likelihood;
}

std::vector<float> log_densities(const Mixture& mixture, std::span<const float> rows, int threads) {
    const std::int64_t features = mixture.features();
    const std::vector<double> numbers = numbers_of(mixture);
    std::vector<float> densities(rows.size() / features * mixture.components());
    parallel_ranges(std::ssize(rows) / features, 8192, threads,
                    [&](std::int64_t row, std::int64_t end, int /*worker*/) {
                        find_log_densities_cpu(
                            {numbers.data(), mixture.components(), mixture.features()},
                            rows.subspan(row * features, (end - row) * features),
                            &densities[row * mixture.components()]);
                    });
    return densities;
}

Posteriors posteriors_of(const Mixture& mixture, std::span<const float> rows, int threads) {
    const std::int64_t features = mixture.features();
    const std::int64_t count = std::ssize(rows) / features;
    const std::vector<double> numbers = numbers_of(mixture);
    Posteriors result{std::vector<std::int32_t>(count), std::vector<float>(count)};
    parallel_ranges(count, 1024, threads, [&](std::int64_t row, std::int64_t end, int /*worker*/) {
        find_posteriors_cpu({numbers.data(), mixture.components(), mixture.features()},
                            rows.subspan(row * features, (end - row) * features),
                            &result.components[row], &result.probabilities[row]);
    });
    return result;
}

}  // namespace chasm::som
