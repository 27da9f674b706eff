#include "habitat/adaptive/gaussians.hpp"

#include <numeric>

#include "core/eigen.hpp"
#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/portable_math.hpp"
#include "filters/potts.hpp"

namespace chasm::habitat::adaptive {
namespace {

constexpr std::int64_t rows_at_a_time = 1 << 13;

/// Symmetric, so the order of its storage does not matter.
Eigen::Map<const Eigen::MatrixXd> covariance_of(const som::Mixture& mixture, std::int64_t habitat) {
    const std::int64_t width = mixture.features();
    return {&mixture.covariances[habitat * width * width], width, width};
}

}  // namespace

som::Mixture gaussians_of(const Table& rows, const Table& members, double shrink,
                          std::optional<double> sphere) {
    const std::size_t width = rows.width;
    const std::size_t samples = rows.count();
    som::Mixture mixture{std::vector(members.width, 1e-6),
                         std::vector<double>(members.width * width),
                         std::vector<double>(members.width * width * width)};
    std::vector<double> centred(width);
    for (std::size_t habitat = 0; habitat < members.width; ++habitat) {
        double& size = mixture.shares[habitat];
        const std::span mean(&mixture.means[habitat * width], width);
        const std::span spread(&mixture.covariances[habitat * width * width], width * width);
        for (std::size_t index = 0; index < samples; ++index) {
            const double share = members.at(index, habitat);
            size += share;
            std::ranges::transform(mean, rows.row(index), mean.begin(),
                                   [=](double sum, float value) { return sum + share * value; });
        }
        std::ranges::for_each(mean, [&](double& sum) { sum /= size; });
        for (std::size_t index = 0; index < samples; ++index) {
            const double share = members.at(index, habitat) / size;
            std::ranges::transform(rows.row(index), mean, centred.begin(), std::minus{});
            for (std::size_t a = 0; a < width && share > 0; ++a) {
                for (std::size_t b = 0; b < width; ++b) {
                    spread[a * width + b] += share * (centred[a] * centred[b]);
                }
            }
        }
    }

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
        share = (1 - shrink) * share / total + shrink / static_cast<double>(members.width);
    }
    return mixture;
}

Table log_densities(const som::Mixture& mixture, const Table& rows, int threads) {
    const int width = mixture.features();
    Table result{mixture.shares.size(), std::vector<float>(rows.count() * mixture.shares.size())};
    for (std::int64_t habitat = 0; habitat < mixture.components(); ++habitat) {
        const Eigen::LLT<Eigen::MatrixXd> factors(covariance_of(mixture, habitat));
        if (factors.info() != Eigen::Success) {
            throw Error("the model has a damaged covariance; train it again");
        }
        const Eigen::MatrixXd whitener =
            factors.matrixL().solve(Eigen::MatrixXd::Identity(width, width));
        double base = portable::log(mixture.shares[habitat]);
        for (int column = 0; column < width; ++column) {
            base += portable::log(whitener(column, column));
        }
        const double* mean = &mixture.means[habitat * width];
        parallel_ranges(static_cast<std::int64_t>(rows.count()), rows_at_a_time, threads,
                        [&](std::size_t index, std::size_t end, int /*worker*/) {
                            for (; index < end; ++index) {
                                double squares = 0;
                                for (int a = 0; a < width; ++a) {
                                    double white = 0;
                                    for (int b = 0; b <= a; ++b) {
                                        white += whitener(a, b) * (rows.at(index, b) - mean[b]);
                                    }
                                    squares += white * white;
                                }
                                result.at(index, habitat) =
                                    static_cast<float>(base - lesser(squares, 1e30) / 2);
                            }
                        });
    }
    return result;
}

double softmax(Table& energies, int threads) {
    const auto count = static_cast<std::int64_t>(energies.count());
    std::vector<double> logs(divide_up(count, rows_at_a_time));
    parallel_for(std::ssize(logs), threads, [&](std::int64_t part, int /*worker*/) {
        for (std::int64_t index = part * rows_at_a_time;
             index < std::min(count, (part + 1) * rows_at_a_time); ++index) {
            logs[part] +=
                filters::softmax(&energies.at(index, 0), static_cast<int>(energies.width));
        }
    });
    return std::accumulate(logs.begin(), logs.end(), 0.0) / static_cast<double>(count);
}

Table one_hot(std::span<const std::int32_t> labels, std::size_t count) {
    Table members{count, std::vector<float>(labels.size() * count)};
    for (std::size_t index = 0; index < labels.size(); ++index) {
        members.at(index, labels[index]) = 1;
    }
    return members;
}

std::vector<double> principal_axis(const Table& rows) {
    const som::Mixture all = gaussians_of(rows, {1, std::vector<float>(rows.count(), 1)}, 0);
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
