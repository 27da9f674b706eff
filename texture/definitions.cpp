#include "texture/definitions.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <numeric>
#include "core/portable_math.hpp"

namespace chasm::texture {
namespace {

double square(double value) {
    return value * value;
}

double ratio_or(double otherwise, double above, double below) {
    return below != 0 ? above / below : otherwise;
}

/// Calls `term(row)` for a mean over the rows, weighted by their counts.
template <class Row>
class Distribution {
public:
    explicit Distribution(std::span<const Row> rows) : rows_(rows) {
        for (const Row& row : rows) {
            total_ += row.count;
        }
    }

    double total() const { return static_cast<double>(total_); }
    double share(const Row& row) const { return static_cast<double>(row.count) / total(); }

    template <class Term>
    double mean(const Term& term) const {
        double sum = 0;
        for (const Row& row : rows_) {
            sum += static_cast<double>(row.count) * std::invoke(term, row);
        }
        return sum / total();
    }
    /// About the first row's, so that equal terms have just that mean.
    template <class Term>
    double centre(const Term& term) const {
        const double first = std::invoke(term, rows_.front());
        return first + mean([&](const Row& row) { return std::invoke(term, row) - first; });
    }
    template <class Term>
    double variance(const Term& term) const {
        return mean([&, middle = centre(term)](const Row& row) {
            return square(std::invoke(term, row) - middle);
        });
    }
    double entropy() const {
        return mean([&](const Row& row) { return portable::log2(1 / share(row)); });
    }
    double uniformity() const {
        return mean([&](const Row& row) { return share(row); });
    }

private:
    std::span<const Row> rows_;
    std::int64_t total_ = 0;
};

/// The place in `values` of the one that has that many before it.
std::size_t ranked(std::span<const Occurrence> values, std::int64_t before) {
    std::size_t place = 0;
    while ((before -= values[place].count) >= 0) {
        ++place;
    }
    return place;
}

double deviation_from(std::span<const Occurrence> values, double centre) {
    return Distribution(values).mean(
        [=](const Occurrence& own) { return std::abs(own.value - centre); });
}

/// Dealt into even bins first, of which few then hold more than a value or two.
std::vector<double> in_order(const std::vector<double>& values, double least, double most) {
    const auto bins = static_cast<double>(std::min<std::size_t>(4 * values.size(), 1 << 17));
    const double scale = std::isfinite(bins / (most - least)) ? bins / (most - least) : 0;
    const auto bin_of = [=](double value) {
        return scale > 0 ? static_cast<std::int32_t>((value - least) * scale) : 0;
    };
    std::vector<std::uint32_t> ends(static_cast<std::size_t>(bins) + 2);
    for (const double value : values) {
        ++ends[bin_of(value) + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    std::vector<double> sorted(values.size());
    for (const double value : values) {
        sorted[ends[bin_of(value)]++] = value;
    }
    for (std::size_t next = 1; next < sorted.size(); ++next) {
        if (sorted[next] < sorted[next - 1]) {
            const std::int32_t bin = bin_of(sorted[next]);
            std::sort(sorted.begin() + (bin > 0 ? ends[bin - 1] : 0), sorted.begin() + ends[bin]);
            next = ends[bin];
        }
    }
    return sorted;
}

}  // namespace

std::vector<Occurrence> occurrences(const std::vector<double>& values) {
    std::vector<Occurrence> found;
    // Several at a time, since each comparison waits for the last.
    std::array<double, 8> lows{};
    lows.fill(values.front());
    std::array highs = lows;
    for (std::size_t first = 0; first < values.size(); first += lows.size()) {
        for (std::size_t lane = 0; lane < lows.size(); ++lane) {
            const double value = values[std::min(first + lane, values.size() - 1)];
            lows[lane] = lesser(lows[lane], value);
            highs[lane] = greater(highs[lane], value);
        }
    }
    const double least = std::ranges::min(lows);
    const double most = std::ranges::max(highs);
    const auto is_step = [from = least](double value) {
        return from + static_cast<std::int32_t>(value - from) == value;
    };
    // Levels and a CT's values are counted, which is far quicker than sorting them.
    if (most - least < static_cast<double>(std::min<std::size_t>(values.size(), 1 << 16)) &&
        std::ranges::all_of(values, is_step)) {
        std::vector<std::int64_t> counts(static_cast<std::size_t>(most - least) + 1);
        for (const double value : values) {
            ++counts[static_cast<std::int32_t>(value - least)];
        }
        for (std::size_t step = 0; step < counts.size(); ++step) {
            if (counts[step] > 0) {
                found.push_back({least + static_cast<double>(step), counts[step]});
            }
        }
        return found;
    }
    found.resize(values.size());
    std::size_t last = 0;
    found.front().value = least + 0.0;
    for (const double value : in_order(values, least, most)) {
        last += value != found[last].value ? 1 : 0;
        found[last] = {value + 0.0, found[last].count + 1};
    }
    found.resize(last + 1);
    return found;
}

Statistics value_statistics(std::span<const Occurrence> values, double energy_shift,
                            double voxel_mm3) {
    using namespace of_values;
    const Distribution all(values);
    const std::int64_t last = static_cast<std::int64_t>(all.total()) - 1;
    const auto below = [&](int percent) { return ranked(values, last * percent / 100); };
    const auto above = [&](int percent) { return ranked(values, divide_up(last * percent, 100)); };
    const auto percentile = [&](int percent) {
        const double lower = values[below(percent)].value;
        return lower + (values[above(percent)].value - lower) *
                           static_cast<double>(last * percent % 100) / 100;
    };
    Statistics result{};
    result[minimum] = values.front().value;
    result[maximum] = values.back().value;
    result[range] = result[maximum] - result[minimum];
    const double centre = result[mean] = all.centre(&Occurrence::value);
    const double spread = result[variance] = all.variance(&Occurrence::value);
    const double third = all.mean(
        [=](const Occurrence& own) { return square(own.value - centre) * (own.value - centre); });
    const double fourth =
        all.mean([=](const Occurrence& own) { return square(square(own.value - centre)); });
    result[skewness] = ratio_or(0, third, spread * std::sqrt(spread));
    result[kurtosis] = ratio_or(3, fourth, square(spread)) - 3;
    const double power =
        all.mean([=](const Occurrence& own) { return square(own.value + energy_shift); });
    result[energy] = power * all.total();
    result[total_energy] = result[energy] * voxel_mm3;
    result[root_mean_squared] = std::sqrt(power);
    result[percentile_10] = percentile(10);
    result[median] = percentile(50);
    result[percentile_90] = percentile(90);
    result[interquartile_range] = percentile(75) - percentile(25);
    result[mean_deviation] = deviation_from(values, centre);
    result[median_deviation] = deviation_from(values, result[median]);
    if (above(10) <= below(90)) {
        const auto kept = values.subspan(above(10), below(90) - above(10) + 1);
        result[robust_deviation] =
            deviation_from(kept, Distribution(kept).centre(&Occurrence::value));
    }
    result[deviation] = std::sqrt(spread);
    result[variation] = ratio_or(NAN, std::sqrt(spread), centre);
    result[quartile_dispersion] =
        ratio_or(NAN, result[interquartile_range], percentile(75) + percentile(25));
    return result;
}

Statistics histogram_statistics(std::span<const Occurrence> levels) {
    using namespace of_values;
    Statistics result = value_statistics(levels, 0, 1);
    result[entropy] = Distribution(levels).entropy();
    result[uniformity] = Distribution(levels).uniformity();
    result[mode] = std::ranges::min(levels, {}, [&](const Occurrence& own) {
                       return std::pair(-own.count, std::abs(own.value - result[mean]));
                   }).value;
    // The histogram starts at level 1 or below, but its gradient is 0 where it is empty.
    const double first = std::max(std::min(result[minimum], 1.0), result[minimum] - 2);
    std::vector<double> counts(static_cast<std::size_t>(result[maximum] - first) + 1);
    for (const auto [level, count] : levels) {
        counts[static_cast<std::size_t>(level - first)] = static_cast<double>(count);
    }
    std::fill_n(&result[steepest_rise], 4, NAN);
    for (std::size_t bin = 0; bin < counts.size() && counts.size() > 1; ++bin) {
        const std::size_t lower = bin > 0 ? bin - 1 : 0;
        const std::size_t upper = std::min(bin + 1, counts.size() - 1);
        const double gradient =
            (counts[upper] - counts[lower]) / static_cast<double>(upper - lower);
        if (bin == 0 || gradient > result[steepest_rise]) {
            result[steepest_rise] = gradient;
            result[steepest_rise_level] = first + static_cast<double>(bin);
        }
        if (bin == 0 || gradient < result[steepest_fall]) {
            result[steepest_fall] = gradient;
            result[steepest_fall_level] = first + static_cast<double>(bin);
        }
    }
    return result;
}

Statistics size_statistics_of(std::span<const SizeCell> matrix, std::int64_t voxels) {
    using namespace of_sizes;
    const Distribution all(matrix);
    const auto emphasis = [&](int of_level, int of_size) {
        const auto weight = [](std::int64_t value, int sign) {
            const double high = square(static_cast<double>(value));
            return sign < 0 ? ratio_or(0, 1, high) : (sign > 0 ? high : 1);
        };
        return all.mean([&](const SizeCell& cell) {
            return weight(cell.level, of_level) * weight(cell.size, of_size);
        });
    };
    const auto non_uniformity = [&](std::int64_t SizeCell::* key) {
        std::map<std::int64_t, double> margin;
        for (const SizeCell& cell : matrix) {
            margin[cell.*key] += static_cast<double>(cell.count);
        }
        double sum = 0;
        for (const auto& [value, count] : margin) {
            sum += square(count);
        }
        return sum / all.total();
    };
    Statistics result{};
    result[small] = emphasis(0, -1);
    result[large] = emphasis(0, 1);
    result[low] = emphasis(-1, 0);
    result[high] = emphasis(1, 0);
    result[small_low] = emphasis(-1, -1);
    result[small_high] = emphasis(1, -1);
    result[large_low] = emphasis(-1, 1);
    result[large_high] = emphasis(1, 1);
    result[level_non_uniformity] = non_uniformity(&SizeCell::level);
    result[level_non_uniformity_normalized] = result[level_non_uniformity] / all.total();
    result[size_non_uniformity] = non_uniformity(&SizeCell::size);
    result[size_non_uniformity_normalized] = result[size_non_uniformity] / all.total();
    result[percentage] = all.total() / static_cast<double>(voxels);
    result[level_variance] = all.variance(&SizeCell::level);
    result[size_variance] = all.variance(&SizeCell::size);
    result[entropy] = all.entropy();
    result[energy] = all.uniformity();
    return result;
}

Statistics tone_statistics(std::span<const ToneRow> matrix, const Progress& progress) {
    using namespace of_tones;
    const Distribution all(matrix);
    double differences = 0;
    double weighted = 0;
    // Over each two levels, in both orders.
    double apart = 0;
    double gaps = 0;
    double mixed = 0;
    double strong = 0;
    for (std::size_t index = 0; index < matrix.size(); ++index) {
        const ToneRow& one = matrix[index];
        const double p = all.share(one);
        differences += one.differences;
        weighted += p * one.differences;
        for (const ToneRow& other : matrix.first(index)) {
            const double q = all.share(other);
            const auto distance = static_cast<double>(std::abs(one.level - other.level));
            apart += 2 * p * q * square(distance);
            gaps += 2 * static_cast<double>(
                            std::abs(one.level * one.count - other.level * other.count));
            mixed += 2 * distance * (p * one.differences + q * other.differences) / (p + q);
            strong += 2 * (p + q) * square(distance);
        }
        if (index % 256 == 255) {
            progress(0);
        }
    }
    const auto levels = static_cast<double>(matrix.size());
    Statistics result{};
    result[coarseness] = std::min(ratio_or(most_coarseness, 1, weighted), most_coarseness);
    result[contrast] = ratio_or(0, apart * differences, levels * (levels - 1) * all.total());
    result[busyness] = ratio_or(0, weighted * all.total(), gaps);
    result[complexity] = ratio_or(0, mixed, all.total());
    result[strength] = ratio_or(0, strong, differences);
    return result;
}

}  // namespace chasm::texture
