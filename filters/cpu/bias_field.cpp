// Plain loops, which the compiler turns into each target's vectors without reordering a sum.

#include "filters/bias_field.hpp"

#include <numeric>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "filters/bias_spline.hpp"
#include "filters/sharpening.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "filters/cpu/bias_field.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace chasm::filters::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int most_iterations = 50;
/// Of the coefficient of variation of an iteration's change in the gain.
constexpr double settled_change = 1e-3;
/// Of the field's logarithms, at half maximum. With ITK's 0.15, few levels stop short of a strong
/// field.
constexpr double field_width = 0.2;
constexpr std::size_t strands = 16;

using SplineAxes = std::array<SplineAxis, 3>;

Volume<float> at_voxels(const Volume<float>& points, const SplineAxes& axes) {
    return along_axis<false>(along_axis<false>(along_axis<false>(points, 0, axes[0]), 1, axes[1]),
                             2, axes[2]);
}

Volume<float> at_points(const Volume<float>& values, const SplineAxes& axes) {
    return along_axis<true>(along_axis<true>(along_axis<true>(values, 2, axes[2]), 1, axes[1]), 0,
                            axes[0]);
}

/// Lee, Wolberg and Shin's approximation weighs each sample's wish for a control point by w^2.
/// With `of_wishes`, that times the wish of a sample of 1, which is w / sum(w^2).
SplineAxes fitting_weights(SplineAxes axes, bool of_wishes) {
    for (SplineAxis& axis : axes) {
        for (std::array<double, 4>& own : axis.weights) {
            const double squares = std::inner_product(own.begin(), own.end(), own.begin(), 0.0);
            for (double& weight : own) {
                weight *= of_wishes ? weight * weight / squares : weight;
            }
        }
    }
    return axes;
}

/// The same spline with twice as many spans.
Volume<float> refined(const Volume<float>& points) {
    const int spans = points.size().x - 3;
    SplineAxis halves(spans, 2 * spans + 3, 0, 0);
    for (int point = 0; point < 2 * spans + 3; ++point) {
        halves.starts[point] = std::min(point / 2, spans - 1);
        halves.weights[point] = {};
        const auto taps =
            std::span(halves.weights[point]).subspan(point / 2 - halves.starts[point]);
        taps[0] = point % 2 == 0 ? 0.5 : 0.125;
        taps[1] = point % 2 == 0 ? 0.5 : 0.75;
        if (point % 2 != 0) {
            taps[2] = 0.125;
        }
    }
    return at_voxels(points, {halves, halves, halves});
}

/// The logarithms of the samples above 0, less the field so far.
class Tissue {
public:
    explicit Tissue(const Volume<float>& samples) : residuals_(samples.size()) {
        for (std::size_t at = 0; at < samples.values().size(); ++at) {
            if (samples.values()[at] > 0) {
                places_.push_back(static_cast<std::int32_t>(at));
                logs_.push_back(samples.values()[at]);
            }
        }
        for (float& value : logs_) {
            value = static_cast<float>(portable::log(value));
        }
        count_ = places_.size();
        // Copies of one sample fill the last vector, and move no extreme.
        places_.resize(round_up(count_, strands), count_ > 0 ? places_[0] : 0);
        logs_.resize(places_.size(), count_ > 0 ? logs_[0] : 0);
        field_.resize(places_.size());
        values_.resize(places_.size());
        bins_.resize(places_.size());
        take(residuals_);
    }

    bool varies() const { return high_ - low_ > 1e-4F; }

    double mean_field() const {
        return std::accumulate(field_.data(), field_.data() + count_, 0.0) /
               static_cast<double>(count_);
    }

    /// Returns how much the gain has changed.
    double take(const Volume<float>& field) {
        const hn::CappedTag<float, strands> d;
        auto low = hn::Set(d, INFINITY);
        auto high = hn::Set(d, -INFINITY);
        std::array<std::array<float, strands>, 2> sums{};
        for (std::size_t at = 0; at < places_.size(); at += hn::Lanes(d)) {
            const auto own =
                hn::GatherIndex(d, field.values().data(),
                                hn::LoadU(hn::RebindToSigned<decltype(d)>(), &places_[at]));
            const auto step = hn::IfThenElseZero(hn::FirstN(d, count_ - std::min(at, count_)),
                                                 hn::LoadU(d, &field_[at]) - own);
            // exp(step) - 1, to the few digits that matter.
            const auto change = step + step * step * hn::Set(d, 0.5F);
            float* sum = &sums[0][at % strands];
            float* square = &sums[1][at % strands];
            hn::StoreU(hn::LoadU(d, sum) + change, d, sum);
            hn::StoreU(hn::LoadU(d, square) + change * change, d, square);
            const auto value = hn::LoadU(d, &logs_[at]) - own;
            low = hn::Min(low, value);
            high = hn::Max(high, value);
            hn::StoreU(own, d, &field_[at]);
            hn::StoreU(value, d, &values_[at]);
        }
        low_ = hn::GetLane(hn::MinOfLanes(d, low));
        high_ = hn::GetLane(hn::MaxOfLanes(d, high));
        const auto count = static_cast<double>(count_);
        const double mean = std::accumulate(sums[0].begin(), sums[0].end(), 0.0) / count;
        const double square = std::accumulate(sums[1].begin(), sums[1].end(), 0.0) / count;
        return std::sqrt(std::max(square - mean * mean, 0.0)) / (1 + mean);
    }

    /// How far each sample lies from the value that a sharper histogram expects.
    const Volume<float>& residuals() {
        const float step = (high_ - low_) / (sharpened_bins - 1);
        const float low = low_;
        for (std::size_t at = 0; at < values_.size(); ++at) {
            const float place = (values_[at] - low) * (1 / step);
            bins_[at] = lesser(static_cast<int>(place), sharpened_bins - 2);
            values_[at] = place - static_cast<float>(bins_[at]);
        }
        const BiasHistogram expected = sharpened(histogram(), field_width / step);
        std::array<std::array<float, 2>, sharpened_bins - 1> lines;
        for (int bin = 0; bin + 1 < sharpened_bins; ++bin) {
            lines[bin] = {static_cast<float>(step * (bin - expected[bin])),
                          static_cast<float>(step * (1 - expected[bin + 1] + expected[bin]))};
        }
        for (std::size_t at = 0; at < count_; ++at) {
            const auto [start, slope] = lines[bins_[at]];
            residuals_.values()[places_[at]] = start + slope * values_[at];
        }
        return residuals_;
    }

private:
    /// A sample is shared between the two bins around it.
    BiasHistogram histogram() const {
        // One addition counts a sample in the upper half of a word, and its place in the lower.
        constexpr int place_bits = 16;
        constexpr int half = 40;
        // Neighbors often share a bin, and would wait for each other in one table.
        std::array<std::array<std::uint64_t, 2>, sharpened_bins - 1> words{};
        for (std::size_t at = 0; at < count_; ++at) {
            words[bins_[at]][at % 2] +=
                (std::uint64_t{1} << half) + static_cast<int>(values_[at] * (1 << place_bits));
        }
        BiasHistogram counts{};
        for (int bin = 0; bin + 1 < sharpened_bins; ++bin) {
            const std::uint64_t word = words[bin][0] + words[bin][1];
            counts[bin + 1] =
                static_cast<double>(word % (std::uint64_t{1} << half)) / (1 << place_bits);
            counts[bin] += static_cast<double>(word >> half) - counts[bin + 1];
        }
        return counts;
    }

    std::size_t count_ = 0;
    std::vector<std::int32_t> places_;
    std::vector<float> logs_;
    std::vector<float> field_;
    /// After residuals(), each one's place within its bin.
    std::vector<float> values_;
    std::vector<std::int32_t> bins_;
    Volume<float> residuals_;
    float low_ = 0;
    float high_ = 0;
};

BiasField fit(const Volume<float>& samples, int levels) {
    Tissue tissue(samples);
    if (!tissue.varies()) {
        return BiasField(voxel_count(bias_field_side(levels) * Index3{1, 1, 1}));
    }
    Volume<float> fitted(samples.size());
    std::ranges::transform(samples.values(), fitted.values().begin(),
                           [](float value) { return value > 0 ? 1.0F : 0.0F; });
    Volume<float> points({4, 4, 4});
    for (int level = 0; level < levels; ++level) {
        if (level > 0) {
            points = refined(points);
        }
        const auto axis = [&](int own) {
            return SplineAxis(1 << level, samples.size()[own], 0, samples.size()[own] - 1);
        };
        const SplineAxes axes{axis(0), axis(1), axis(2)};
        const SplineAxes wishes = fitting_weights(axes, true);
        const Volume<float> weights = at_points(fitted, fitting_weights(axes, false));
        for (int iteration = 0; iteration < most_iterations && tissue.varies(); ++iteration) {
            const Volume<float> sums = at_points(tissue.residuals(), wishes);
            for (std::size_t at = 0; at < sums.values().size(); ++at) {
                const float weight = weights.values()[at];
                points.values()[at] += weight > 1e-30F ? sums.values()[at] / weight : 0;
            }
            if (tissue.take(at_voxels(points, axes)) <= settled_change) {
                break;
            }
        }
    }
    BiasField field(points.values().begin(), points.values().end());
    for (const auto mean = static_cast<float>(tissue.mean_field()); float& point : field) {
        point -= mean;
    }
    return field;
}

void divide_by_gain(const ImageView& image, const Volume<double>& points, const SplineAxes& axes,
                    bool rounds, const std::function<void(Index3, std::span<const double>)>& take) {
    const Index3 size = image.size();
    const Volume<double> layers = along_axis<false>(points, 2, axes[2]);
    std::vector<double> line(size.x);
    for (int z = 0; z < size.z; ++z) {
        const Volume<double> rows = along_axis<false>(
            layers.cropped({{0, 0, z}, {axes[0].side, axes[1].side, 1}}), 0, axes[0]);
        for (int y = 0; y < size.y; ++y) {
            image.copy({{0, y, z}, {size.x, 1, 1}}, line.data(), {size.x, 1, 1});
            // Much of a stripped image is 0.
            const auto is_set = [](double value) { return value != 0; };
            const std::int64_t end = line.rend() - std::find_if(line.rbegin(), line.rend(), is_set);
            const auto [a, b, c, d] = axes[1].weights[y];
            const double* __restrict own = &rows[{0, axes[1].starts[y], 0}];
            double* __restrict values = line.data();
            const std::int64_t width = size.x;
            for (std::int64_t x = std::find_if(values, values + end, is_set) - values; x < end;
                 x += portable::batch) {
                const std::int64_t count = lesser<std::int64_t>(end - x, portable::batch);
                std::array<double, portable::batch> gains{};
                for (std::int64_t at = 0; at < count; ++at) {
                    const double* column = own + x + at;
                    gains[at] = -(a * column[0] + b * column[width] + c * column[2 * width] +
                                  d * column[3 * width]);
                }
                portable::exp_each<portable::batch>(gains.data());
                for (std::int64_t at = 0; at < count; ++at) {
                    const double value = values[x + at] * gains[at];
                    values[x + at] = rounds ? std::floor(value + 0.5) : value;
                }
            }
            take({0, y, z}, line);
        }
    }
}

}  // namespace
}  // namespace chasm::filters::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace chasm::filters {

HWY_EXPORT(fit);
HWY_EXPORT(divide_by_gain);

BiasField fit_bias_field(const Volume<float>& samples, int levels) {
    const Index3 size = samples.size();
    if (levels < 1 || levels > most_bias_levels || std::min({size.x, size.y, size.z}) < 2 ||
        voxel_count(size) >= 1 << 24 ||
        std::ranges::any_of(samples.values(), [](float value) { return value == INFINITY; })) {
        throw UsageError(
            "a bias field takes 1 to 6 levels, and under 2^24 finite samples, with two or more "
            "along each axis");
    }
    return HWY_DYNAMIC_DISPATCH(fit)(samples, levels);
}

void remove_bias(const ImageView& image, const BiasField& field, FieldPlace place, bool rounds,
                 const std::function<void(Index3, std::span<const double>)>& take) {
    int side = 4;
    while (voxel_count({side, side, side}) < std::ssize(field)) {
        ++side;
    }
    Volume<double> points({side, side, side});
    expect(points.values().size() == field.size(), "a bias field is a cube");
    std::ranges::copy(field, points.values().begin());
    const auto axis = [&](int own) {
        return SplineAxis(side - 3, image.size()[own], place.first[own],
                          place.extent[own] > 0 ? place.extent[own] : image.size()[own] - 1);
    };
    HWY_DYNAMIC_DISPATCH(divide_by_gain)(image, points, {axis(0), axis(1), axis(2)}, rounds, take);
}

}  // namespace chasm::filters
#endif
