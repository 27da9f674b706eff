#include <gtest/gtest.h>

#include <numbers>

#include "som/mixture_pass.hpp"
#include "tests/support/backends.hpp"
#include "verify/som_cases.hpp"

namespace chasm::test::som_mixture_tests {
namespace {

using namespace som;

TEST(Mixture, DensitiesByHand) {
    // The inverse of the covariance is {{2, -1}, {-1, 1}}, and its determinant is 1.
    const Mixture mixture{{0.25}, {1, 2}, {1, 1, 1, 2}};
    const double peak = std::log(0.25 / (2 * std::numbers::pi));
    const std::vector<float> found = log_densities(mixture, std::array<float, 4>{1, 2, 3, 3}, 1);
    EXPECT_NEAR(found.at(0), peak, 1e-6);
    EXPECT_NEAR(found.at(1), peak - (2 * 4 - 2 * 2 + 1) / 2.0, 1e-6);
}

TEST(Mixture, ARoundOfOneComponentGivesTheMeanAndTheCovariance) {
    const std::vector<float> rows{0, 0, 2, 0, 2, 4, 4, 4};
    const Mixture next = improve_mixture(SampleView(rows, 2), {{1}, {5, -1}, {1, 0, 0, 1}}).second;
    for (const auto& [found, expected] :
         {std::pair{next.means, std::vector<double>{2, 2}}, {next.covariances, {2, 2, 2, 4}}}) {
        for (std::size_t at = 0; at < expected.size(); ++at) {
            EXPECT_NEAR(found.at(at), expected[at], 1e-12);
        }
    }
}

TEST(Mixture, HasTheSameBitsOnEveryTarget) {
    for (const int features : {1, 5, 16, 29}) {
        const std::vector<float> rows =
            verify::make_samples(verify::Cloud::blobs, 1100, features, 1);
        const SampleView source(rows, features);
        const std::vector<double> floors(features, 1e-6);
        const auto fitted = [&](int threads) {
            const Mixture start = mixture_around(
                source, std::span(rows).first(std::size_t{3} * features), floors, threads);
            const MixtureFit fit = fit_mixture(source, start, floors, 0.01, threads);
            return std::tuple(fit.mixture.shares, fit.mixture.means, fit.mixture.covariances,
                              fit.hits, fit.log_likelihood);
        };
        const auto expected = fitted(1);
        for (const std::string& target : simd_targets()) {
            use_simd_target(target);
            EXPECT_TRUE(fitted(2) == expected) << target << ", " << features;
        }
        use_simd_target(simd_targets().front());
    }
}

}  // namespace
}  // namespace chasm::test::som_mixture_tests
