#include "haralick/reference/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace chasm::haralick::reference {
namespace {

class Distribution {
public:
    explicit Distribution(const Matrix& matrix) {
        for (const auto& [levels, count] : matrix) {
            cells_.push_back({static_cast<double>(levels.first), static_cast<double>(levels.second),
                              static_cast<double>(count)});
            total_ += static_cast<double>(count);
        }
    }

    /// E[term(i, j)]
    template <class Term>
    double mean(const Term& term) const {
        double sum = 0;
        for (const Cell& cell : cells_) {
            sum += cell.count * term(cell.i, cell.j);
        }
        return sum / total_;
    }

    template <class Term>
    double central_moment(int order, const Term& term) const {
        const double center = mean(term);
        return mean([&](double i, double j) { return std::pow(term(i, j) - center, order); });
    }

    /// The probability of each value of term(i, j).
    template <class Term>
    std::vector<double> probabilities(const Term& term) const {
        std::map<decltype(term(0.0, 0.0)), double> counts;
        for (const Cell& cell : cells_) {
            counts[term(cell.i, cell.j)] += cell.count;
        }
        std::vector<double> result;
        result.reserve(counts.size());
        for (const auto& entry : counts) {
            result.push_back(entry.second / total_);
        }
        return result;
    }

private:
    struct Cell {
        double i;
        double j;
        double count;
    };
    std::vector<Cell> cells_;
    double total_ = 0;
};

double entropy(const std::vector<double>& probabilities) {
    double sum = 0;
    for (const double p : probabilities) {
        sum -= p * std::log2(p);
    }
    return sum;
}

}  // namespace

Values matrix_features(const Matrix& matrix, double level_count) {
    const Distribution p(matrix);
    const auto first = [](double i, double /*j*/) { return i; };
    const auto second = [](double /*i*/, double j) { return j; };
    const auto sum = [](double i, double j) { return i + j; };
    const auto difference = [](double i, double j) { return std::abs(i - j); };
    const auto mean_over_d = [&](const auto& term) {
        return p.mean([&](double i, double j) { return term(difference(i, j)); });
    };
    const auto cells = p.probabilities([](double i, double j) { return std::pair(i, j); });

    Values values{};
    const auto value = [&](Feature feature) -> double& {
        return values.at(static_cast<int>(feature));
    };
    using enum Feature;
    for (const double cell : cells) {
        value(angular_second_moment) += cell * cell;
        value(joint_maximum) = std::max(value(joint_maximum), cell);
    }
    value(autocorrelation) = p.mean([](double i, double j) { return i * j; });
    value(joint_average) = p.mean(first);
    value(joint_variance) = p.central_moment(2, first);
    value(sum_average) = p.mean(sum);
    value(sum_variance) = value(cluster_tendency) = p.central_moment(2, sum);
    value(cluster_shade) = p.central_moment(3, sum);
    value(cluster_prominence) = p.central_moment(4, sum);
    value(dissimilarity) = value(difference_average) = p.mean(difference);
    value(difference_variance) = p.central_moment(2, difference);
    value(contrast) = mean_over_d([](double d) { return d * d; });
    value(inverse_difference) = mean_over_d([](double d) { return 1 / (1 + d); });
    value(inverse_difference_moment) = mean_over_d([](double d) { return 1 / (1 + d * d); });
    value(inverse_difference_normalized) =
        mean_over_d([&](double d) { return 1 / (1 + d / level_count); });
    value(inverse_difference_moment_normalized) =
        mean_over_d([&](double d) { return 1 / (1 + d * d / (level_count * level_count)); });
    value(inverse_variance) = mean_over_d([](double d) { return d == 0 ? 0 : 1 / (d * d); });

    const double mean_i = value(joint_average);
    const double mean_j = p.mean(second);
    const double variances = value(joint_variance) * p.central_moment(2, second);
    const double covariance =
        p.mean([&](double i, double j) { return (i - mean_i) * (j - mean_j); });
    value(correlation) = variances == 0 ? 1 : covariance / std::sqrt(variances);

    value(joint_entropy) = entropy(cells);
    value(sum_entropy) = entropy(p.probabilities(sum));
    value(difference_entropy) = entropy(p.probabilities(difference));
    const double hx = entropy(p.probabilities(first));
    const double hy = entropy(p.probabilities(second));
    const double information = std::max(hx + hy - value(joint_entropy), 0.0);
    value(information_correlation_1) = std::max(hx, hy) == 0 ? 0 : -information / std::max(hx, hy);
    value(information_correlation_2) = std::sqrt(1 - std::exp(-2 * information));
    return values;
}

void derive_features(Values& values, double step) {
    const auto value = [&](Feature feature) -> double& {
        return values.at(static_cast<int>(feature));
    };
    using enum Feature;
    value(pair_mean) = value(joint_average) * step;
    value(pair_roughness) = std::log(value(dissimilarity) + 0.5) + std::log(step);
    value(pair_grain) = 0.5 * std::log((value(sum_variance) + 0.5) / (value(contrast) + 0.5));
    value(pair_skew) = std::asinh(value(cluster_shade) / std::pow(value(sum_variance) + 0.5, 1.5));
}

}  // namespace chasm::haralick::reference
