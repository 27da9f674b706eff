#include "habitat/adaptive/gaussians.hpp"

#include <numeric>

#include "core/eigen.hpp"
#include "core/error.hpp"

namespace chasm::habitat::adaptive {
namespace {

/// Symmetric, so the order of its storage does not matter.
Eigen::Map<const Eigen::MatrixXd> covariance_of(const som::Mixture& mixture, std::int64_t habitat) {
    const std::int64_t width = mixture.features();
    return {&mixture.covariances[habitat * width * width], width, width};
}

}  // namespace

som::Mixture gaussians_of(const Table& rows, std::span<const std::int32_t> labels,
                          std::size_t count) {
    const std::size_t width = rows.width;
    som::Mixture mixture{std::vector(count, 1e-6), std::vector<double>(count * width),
                         std::vector<double>(count * width * width)};
    for (std::size_t index = 0; index < labels.size(); ++index) {
        const std::span sums(&mixture.means[labels[index] * width], width);
        std::ranges::transform(sums, rows.row(index), sums.begin(), std::plus{});
        ++mixture.shares[labels[index]];
    }
    for (std::size_t at = 0; at < mixture.means.size(); ++at) {
        mixture.means[at] /= mixture.shares[at / width];
    }
    std::vector<double> centred(width);
    for (std::size_t index = 0; index < labels.size(); ++index) {
        const std::size_t habitat = labels[index];
        const double share = 1 / mixture.shares[habitat];
        double* spread = &mixture.covariances[habitat * width * width];
        std::ranges::transform(rows.row(index), std::span(&mixture.means[habitat * width], width),
                               centred.begin(), std::minus{});
        for (std::size_t a = 0; a < width; ++a) {
            for (std::size_t b = 0; b < width; ++b) {
                spread[a * width + b] += share * (centred[a] * centred[b]);
            }
        }
    }
    return mixture;
}

som::Mixture shrunk(som::Mixture mixture, double shrink, std::optional<double> sphere) {
    const std::size_t width = mixture.features();
    const double total = std::accumulate(mixture.shares.begin(), mixture.shares.end(), 0.0);
    const auto is_diagonal = [=](std::size_t at) {
        return at % (width * width) % (width + 1) == 0;
    };
    std::vector<double> target(width * width);
    for (std::size_t at = 0; at < mixture.covariances.size(); ++at) {
        double& own = target[at % target.size()];
        own = sphere ? (is_diagonal(at) ? *sphere : 0)
                     : own + mixture.shares[at / target.size()] / total * mixture.covariances[at];
    }
    for (std::size_t at = 0; at < mixture.covariances.size(); ++at) {
        const double towards = target[at % target.size()];
        mixture.covariances[at] = (1 - shrink) * mixture.covariances[at] + shrink * towards +
                                  (is_diagonal(at) ? 1e-4 * towards + 1e-12 : 0);
    }
    for (double& share : mixture.shares) {
        share = (1 - shrink) * share / total + shrink / mixture.components();
    }
    return mixture;
}

Table log_densities(const som::Mixture& mixture, const Table& rows, int threads) {
    for (std::int64_t habitat = 0; habitat < mixture.components(); ++habitat) {
        if (Eigen::LLT<Eigen::MatrixXd>(covariance_of(mixture, habitat)).info() != Eigen::Success) {
            throw Error("the model has a damaged covariance; train it again");
        }
    }
    return {mixture.shares.size(), som::log_densities(mixture, rows.values, threads)};
}

Table one_hot(std::span<const std::int32_t> labels, std::size_t count) {
    Table members{count, std::vector<float>(labels.size() * count)};
    for (std::size_t index = 0; index < labels.size(); ++index) {
        members.at(index, labels[index]) = 1;
    }
    return members;
}

std::vector<double> principal_axis(const Table& rows) {
    const som::Mixture all = gaussians_of(rows, std::vector<std::int32_t>(rows.count()), 1);
    const Eigen::VectorXd axis =
        Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(covariance_of(all, 0))
            .eigenvectors()
            .rightCols(1);
    const double sign = axis.maxCoeff() >= -axis.minCoeff() ? 1 : -1;
    std::vector<double> parts(axis.size());
    std::ranges::transform(axis, parts.begin(), [=](double part) { return sign * part; });
    return parts;
}

}  // namespace chasm::habitat::adaptive
