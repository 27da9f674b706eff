#include "som/samples.hpp"

#include <algorithm>
#include <limits>
#include <mutex>
#include <numeric>

#include "core/host_device.hpp"
#include "core/parallel.hpp"
#include "som/on_card.hpp"

namespace chasm::som {

void for_each_chunk(const SampleSource& source, std::int64_t chunk_samples,
                    const std::function<void(std::span<const float>)>& visit) {
    std::vector<float> scratch;
    for (std::int64_t first = 0; first < source.count(); first += chunk_samples) {
        visit(source.read(first, std::min(chunk_samples, source.count() - first), scratch));
    }
}

std::int64_t piece_samples(int features) {
    return round_up((std::int64_t{1} << 20) / features, ordered_block_samples);
}

std::vector<float> gather(const SampleSource& source, std::span<const std::int64_t> indices) {
    if (const gpu::SharedRows rows = source.on_card()) {
        return rows->download(indices);
    }
    const std::int64_t features = source.features();
    std::vector<std::int64_t> order(indices.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::int64_t at) { return indices[at]; });

    std::vector<float> result(indices.size() * features);
    std::vector<float> scratch;
    for (auto next = order.begin(); next != order.end();) {
        const std::int64_t first = indices[*next];
        const auto end = std::find_if(next, order.end(), [&](std::int64_t at) {
            return indices[at] >= first + piece_samples(source.features());
        });
        const auto rows = source.read(first, indices[*(end - 1)] - first + 1, scratch);
        for (; next != end; ++next) {
            std::copy_n(&rows[(indices[*next] - first) * features], features,
                        &result[*next * features]);
        }
    }
    return result;
}

std::vector<double> ordered_sums(
    const SampleSource& source, std::size_t terms, int threads,
    const std::function<void(std::span<const float>, std::span<double>)>& add) {
    const std::int64_t block_values = ordered_block_samples * source.features();
    std::vector<double> totals(terms);
    for_each_chunk(source, piece_samples(source.features()), [&](std::span<const float> rows) {
        std::vector<std::vector<double>> blocks(divide_up(std::ssize(rows), block_values));
        parallel_ranges(std::ssize(rows), block_values, threads,
                        [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                            std::vector<double> sums(terms);
                            add(rows.subspan(begin, end - begin), sums);
                            blocks[begin / block_values] = std::move(sums);
                        });
        for (const std::vector<double>& sums : blocks) {
            std::ranges::transform(totals, sums, totals.begin(), std::plus{});
        }
    });
    return totals;
}

std::vector<Term> each_feature(int features, std::initializer_list<Term::Kind> kinds) {
    std::vector<Term> terms;
    for (const Term::Kind kind : kinds) {
        for (int feature = 0; feature < features; ++feature) {
            terms.push_back({kind, feature});
        }
    }
    return terms;
}

namespace {

/// With sums in place of means.
FeatureSummary summary_of_sums(const SampleSource& source, int threads) {
    using enum Term::Kind;
    if (const auto found =
            terms_on_card(source, each_feature(source.features(), {sum, least, most}));
        !found.empty()) {
        const auto lows = found.begin() + source.features();
        const auto highs = lows + source.features();
        return {{found.begin(), lows}, {lows, highs}, {highs, found.end()}};
    }
    const std::size_t features = source.features();
    constexpr float infinity = std::numeric_limits<float>::infinity();
    FeatureSummary summary{{}, std::vector(features, infinity), std::vector(features, -infinity)};
    std::mutex mutex;
    summary.mean = ordered_sums(
        source, features, threads, [&](std::span<const float> rows, std::span<double> sums) {
            std::vector low(features, infinity);
            std::vector high(features, -infinity);
            for (std::size_t row = 0; row < rows.size(); row += features) {
                for (std::size_t feature = 0; feature < features; ++feature) {
                    // Adding 0 turns -0 into 0, so the order of blocks cannot choose between them.
                    const float value = rows[row + feature] + 0.0F;
                    sums[feature] += value;
                    low[feature] = lesser(low[feature], value);
                    high[feature] = greater(high[feature], value);
                }
            }
            const std::lock_guard lock(mutex);
            std::ranges::transform(summary.low, low, summary.low.begin(), lesser<float>);
            std::ranges::transform(summary.high, high, summary.high.begin(), greater<float>);
        });
    return summary;
}

}  // namespace

FeatureSummary summarize(const SampleSource& source, int threads) {
    FeatureSummary summary = summary_of_sums(source, threads);
    for (int feature = 0; feature < source.features(); ++feature) {
        summary.mean[feature] =
            std::clamp<double>(summary.mean[feature] / static_cast<double>(source.count()),
                               summary.low[feature], summary.high[feature]);
    }
    return summary;
}

}  // namespace chasm::som
