#include "haralick/pair_counts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/portable_math.hpp"
#include "haralick/plan.hpp"

namespace chasm::haralick {
namespace {

/// Counts of whole numbers from 0 up.
class Histogram {
public:
    explicit Histogram(std::size_t size) : counts_(size) {}

    void add(std::size_t value, double count) {
        counts_[value] += count;
        total_ += count;
    }

    template <class Term>
    double mean(const Term& term) const {
        double sum = 0;
        for (std::size_t value = 0; value < counts_.size(); ++value) {
            sum += counts_[value] > 0 ? counts_[value] * term(static_cast<double>(value)) : 0;
        }
        return sum / total_;
    }
    double mean() const {
        return mean([](double value) { return value; });
    }
    double central_moment(int order) const {
        return mean([order, centre = mean()](double value) {
            const double offset = value - centre;
            return offset * offset * (order > 2 ? offset : 1) * (order > 3 ? offset : 1);
        });
    }
    double entropy() const {
        return mean([&](double value) {
            return portable::log2(total_ / counts_[static_cast<std::size_t>(value)]);
        });
    }
    double total() const { return total_; }

private:
    std::vector<double> counts_;
    double total_ = 0;
};

}  // namespace

KeyCounts merged(const KeyCounts& a, const KeyCounts& b) {
    KeyCounts both;
    both.reserve(a.size() + b.size());
    auto other = b.begin();
    for (const KeyCount& own : a) {
        for (; other != b.end() && other->key < own.key; ++other) {
            both.push_back(*other);
        }
        both.push_back(
            {own.key,
             own.count + (other != b.end() && other->key == own.key ? other++->count : 0)});
    }
    both.insert(both.end(), other, b.end());
    return both;
}

std::vector<KeyBand> bands_for(const PairSet& pairs, int threads) {
    // A count, in the workers' lists and in the copies that merging makes.
    const std::int64_t room = pairs.limits.memory_bytes / 64;
    const std::int64_t levels = pairs.span() + std::int64_t{1};
    if (std::min(voxel_count(pairs.box.size) * std::ssize(pairs.offsets),
                 pairs.key_count() * threads) <= room) {
        return {};
    }
    std::vector<std::int64_t> row_pairs(levels);
    for_each_voxel(pairs.box, [&](Index3 at) {
        if (pairs.image.region[at] != 0) {
            row_pairs[pairs.image.levels[at] - pairs.image.lowest] += std::ssize(pairs.offsets);
        }
    });
    // An unordered pair lies in the row of its lower end.
    std::int64_t above = std::reduce(row_pairs.begin(), row_pairs.end());
    const auto all = static_cast<double>(above);
    std::vector<KeyBand> bands(1);
    std::int64_t taken = 0;
    for (std::int64_t row = 0; row < levels && above > 0; above -= row_pairs[row++]) {
        const double weight =
            pairs.symmetric ? std::max(2 * static_cast<double>(above) / all, 1.0) : 1;
        const std::int64_t counts =
            std::min(static_cast<std::int64_t>(weight * static_cast<double>(row_pairs[row])),
                     levels * threads);
        if (taken > 0 && taken + counts > room) {
            bands.back().end = row * levels;
            bands.push_back({row * levels});
            taken = 0;
        }
        taken += counts;
    }
    return bands;
}

std::optional<std::array<double, feature_count>> features_of_counts(const PairSet& pairs,
                                                                    const EachBand& each_band) {
    const auto each_cell = [&](const auto& visit) {
        each_band([&](const KeyCounts& counts) { for_each_cell(pairs, counts, visit); });
    };
    const std::size_t levels = pairs.span() + std::size_t{1};
    Histogram first(levels);
    Histogram second(levels);
    Histogram sum(2 * levels);
    Histogram difference(levels);
    each_cell([&](std::uint32_t i, std::uint32_t j, double count) {
        first.add(i, count);
        second.add(j, count);
        sum.add(i + j, count);
        difference.add(std::max(i, j) - std::min(i, j), count);
    });
    if (sum.total() == 0) {
        return std::nullopt;
    }

    std::array<double, feature_count> values{};
    const auto value = [&](Feature feature) -> double& {
        return values[static_cast<int>(feature)];
    };
    using enum Feature;
    const double lowest = pairs.image.lowest;
    const double mean_i = first.mean();
    const double mean_j = second.mean();
    double covariance = 0;
    each_cell([&](std::uint32_t i, std::uint32_t j, double count) {
        const double p = count / sum.total();
        value(angular_second_moment) += p * p;
        value(joint_maximum) = std::max(value(joint_maximum), p);
        value(joint_entropy) -= p * portable::log2(p);
        value(autocorrelation) += p * (i + lowest) * (j + lowest);
        covariance += p * (i - mean_i) * (j - mean_j);
    });
    value(joint_average) = mean_i + lowest;
    value(joint_variance) = first.central_moment(2);
    value(sum_average) = sum.mean() + 2 * lowest;
    value(sum_variance) = value(cluster_tendency) = sum.central_moment(2);
    value(cluster_shade) = sum.central_moment(3);
    value(cluster_prominence) = sum.central_moment(4);
    value(sum_entropy) = sum.entropy();
    value(dissimilarity) = value(difference_average) = difference.mean();
    value(difference_variance) = difference.central_moment(2);
    value(difference_entropy) = difference.entropy();
    value(contrast) = difference.mean([](double d) { return d * d; });
    for (int index = 0; index < weighted_feature_count; ++index) {
        value(weighted_feature(index)) = difference.mean([&](double d) {
            return pair_weight(weighted_feature(index), d,
                               static_cast<double>(pairs.image.level_count));
        });
    }
    const double variances = value(joint_variance) * second.central_moment(2);
    value(correlation) = variances > 0 ? covariance / std::sqrt(variances) : 1;
    const double hx = first.entropy();
    const double hy = second.entropy();
    const double information = std::max(hx + hy - value(joint_entropy), 0.0);
    value(information_correlation_1) = information > 0 ? -information / std::max(hx, hy) : 0;
    value(information_correlation_2) = std::sqrt(1 - portable::exp(-2 * information));
    return values;
}

}  // namespace chasm::haralick
