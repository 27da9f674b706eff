#include "som/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "som/arithmetic.hpp"
#include "som/cpu/scale.hpp"
#include "som/on_card.hpp"
#include "som/quantiles.hpp"

namespace chasm::som {
namespace {

/// Population deviations about `mean`.
std::vector<double> deviations(const SampleSource& source, const std::vector<double>& mean,
                               int threads) {
    std::vector<double> result =
        sum_terms(source, each_feature(source.features(), {Term::Kind::products}), mean, threads,
                  [&](std::span<const float> rows, std::span<double> sums) {
                      for (std::size_t row = 0; row < rows.size(); row += mean.size()) {
                          for (std::size_t feature = 0; feature < mean.size(); ++feature) {
                              const double offset = rows[row + feature] - mean[feature];
                              sums[feature] += offset * offset;
                          }
                      }
                  });
    for (double& value : result) {
        value = std::sqrt(value / static_cast<double>(source.count()));
    }
    return result;
}

void take_quartiles(const SampleSource& source, int threads, Scaling& scaling) {
    const std::size_t features = source.features();
    const std::vector<Quartiles> found = quartiles(source, threads);
    for (std::size_t feature = 0; feature < features; ++feature) {
        scaling.center[feature] = found[feature].median;
        if (found[feature].upper > found[feature].lower) {
            scaling.spread[feature] = found[feature].upper - found[feature].lower;
        }
    }
}

void standardize(const SampleSource& source, int threads, Scaling& scaling) {
    const std::size_t features = source.features();
    // One pass is safe: the median is now 0, and no mean is more than a deviation from the median.
    const std::vector<double> sums =
        sum_terms(ScaledSource(source, scaling, threads),
                  each_feature(source.features(), {Term::Kind::sum, Term::Kind::products}), {},
                  threads, [&](std::span<const float> rows, std::span<double> block) {
                      for (std::size_t row = 0; row < rows.size(); row += features) {
                          for (std::size_t feature = 0; feature < features; ++feature) {
                              const double value = rows[row + feature];
                              block[feature] += value;
                              block[features + feature] += value * value;
                          }
                      }
                  });
    const auto count = static_cast<double>(source.count());
    for (std::size_t feature = 0; feature < features; ++feature) {
        const double mean = sums[feature] / count;
        const double variance = sums[features + feature] / count - mean * mean;
        scaling.mean[feature] = mean;
        scaling.sd[feature] = variance > 0 ? std::sqrt(variance) : 1;
    }
}

}  // namespace

void Scaling::apply(std::span<float> rows, int threads) const {
    if (method == ScalingMethod::none) {
        return;
    }
    parallel_ranges(std::ssize(rows), 1024 * std::ssize(center), threads,
                    [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                        cpu::scale_rows(*this, rows.subspan(begin, end - begin));
                        for (std::int64_t row = begin; row < end && !low.empty();
                             row += std::ssize(low)) {
                            for (std::size_t at = 0; at < low.size(); ++at) {
                                rows[row + at] = limited_value(rows[row + at], low[at], high[at]);
                            }
                        }
                    });
}

Scaling fit_scaling(const SampleSource& source, ScalingMethod method, int threads) {
    expect(source.count() > 0, "scaling has a sample");
    const std::vector<double> zeros(source.features(), 0);
    const std::vector<double> ones(source.features(), 1);
    Scaling scaling{method, zeros, ones, zeros, ones};
    if (method == ScalingMethod::none) {
        return scaling;
    }
    const FeatureSummary summary = summarize(source, threads);
    if (method == ScalingMethod::minmax) {
        scaling.center.assign(summary.low.begin(), summary.low.end());
        std::ranges::transform(summary.high, scaling.center, scaling.spread.begin(), std::minus{});
        return scaling;
    }
    scaling.center = summary.mean;
    scaling.spread = deviations(source, summary.mean, threads);
    if (method == ScalingMethod::robust) {
        take_quartiles(source, threads, scaling);
        standardize(source, threads, scaling);
    } else if (method == ScalingMethod::coherence) {
        take_quartiles(source, threads, scaling);
        std::ranges::for_each(scaling.spread, [](double& spread) { spread *= 2; });
    }
    return scaling;
}

Scaling fit_scaling(const SampleSource& source, ScalingMethod method, double fence, int threads) {
    constexpr double widest = std::numeric_limits<float>::max();
    Scaling limits = fit_scaling(source, ScalingMethod::none, threads);
    limits.method = ScalingMethod::zscore;
    for (const auto [lower, median, upper] : quartiles(source, threads)) {
        const double room = upper > lower ? fence * (upper - lower) : INFINITY;
        limits.low.push_back(std::max(lower - room, -widest));
        limits.high.push_back(std::min(upper + room, widest));
    }
    Scaling scaling = fit_scaling(ScaledSource(source, limits, threads), method, threads);
    for (std::size_t feature = 0; feature < limits.low.size(); ++feature) {
        const auto scaled = [&](double limit) {
            return scaling.spread[feature] > 0
                       ? std::clamp((limit - scaling.center[feature]) / scaling.spread[feature],
                                    -widest, widest)
                       : 0;
        };
        scaling.low.push_back(scaled(limits.low[feature]));
        scaling.high.push_back(scaled(limits.high[feature]));
    }
    return scaling;
}

std::span<const float> ScaledSource::read(std::int64_t first, std::int64_t count,
                                          std::vector<float>& scratch) const {
    const std::span<const float> rows = source_.read(first, count, scratch);
    if (rows.data() != scratch.data()) {
        scratch = std::vector(rows.begin(), rows.end());
    }
    const std::span scaled(scratch.data(), rows.size());
    scaling_.apply(scaled, threads_);
    return scaled;
}

gpu::SharedRows ScaledSource::on_card() const {
    const gpu::SharedRows rows = source_.on_card();
    return scaling_.method == ScalingMethod::none ? rows : scaled_on_card(rows, scaling_);
}

}  // namespace chasm::som
