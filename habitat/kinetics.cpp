#include "habitat/kinetics.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/parallel.hpp"
#include "core/quantile.hpp"
#include "habitat/case_features.hpp"

namespace chasm::habitat {
namespace {

/// With more volumes, the noise of single ones would decide the peak.
constexpr std::size_t most_unsmoothed_volumes = 15;

double mean_of_first(std::span<const double> values, int count) {
    return std::accumulate(values.begin(), values.begin() + count, 0.0) / count;
}

std::optional<Index3> nearest_voxel(Index3 size, const std::array<double, 3>& at) {
    const auto along = [&](int axis) {
        return static_cast<int>(std::clamp(std::round(at.at(axis)), 0.0, size[axis] - 1.0));
    };
    return filters::covers(size, at) ? std::optional(Index3{along(0), along(1), along(2)})
                                     : std::nullopt;
}

/// The mean signal of some thousands of the region's voxels; of all voxels, for an image that
/// misses the region until it is registered.
std::vector<double> region_curve(const PlacedCase& subject, const Image& image) {
    const filters::IndexMap to_image = map_onto(subject.channels.front(), image);
    const std::int64_t step = count_region(subject.region, subject.region.box()) / 8192 | 1;
    std::vector<Index3> voxels;
    std::int64_t seen = 0;
    for_each_in(subject.region, subject.region.box(), [&](Index3 at, std::int64_t /*index*/) {
        if (const std::optional<Index3> own =
                seen++ % step == 0
                    ? nearest_voxel(image.grid.size, to_image(subject.region_box.start + at))
                    : std::nullopt) {
            voxels.push_back(*own);
        }
    });
    const std::int64_t all = voxels.empty() ? voxel_count(image.grid.size) : 0;
    for (std::int64_t index = 0; index < all; index += all / 8192 | 1) {
        voxels.push_back(position_of(index, image.grid.size));
    }
    std::vector<double> curve;
    for (const ImageView& volume : image.series.volumes) {
        std::pair<double, double> sum;
        for (const Index3 at : voxels) {
            const double value = volume[at];
            sum = std::isfinite(value) ? std::pair(sum.first + value, sum.second + 1) : sum;
        }
        curve.push_back(sum.first / std::max(sum.second, 1.0));
    }
    return curve;
}

/// From the second differences, which a smooth curve hardly enters. 0 for a short one.
double noise_of_curve(const std::vector<double>& curve) {
    std::vector<double> bends;
    for (std::size_t at = 2; at < curve.size() && curve.size() > most_unsmoothed_volumes; ++at) {
        bends.push_back(std::abs(curve[at] - 2 * curve[at - 1] + curve[at - 2]));
    }
    return 1.4826 * median_of(bends, 0) / std::sqrt(6.0);
}

/// Goes back from where the curve has made a fifth of its rise, until it has joined the baseline.
int volumes_before_arrival(const std::vector<double>& curve) {
    if (curve.size() == 2) {
        return 1;
    }
    const double rise = std::ranges::max(curve) - curve.front();
    const double noise = noise_of_curve(curve);
    if (!(rise > 0.1 * std::abs(curve.front()) && rise > 5 * noise)) {
        throw Error(
            R"(its region does not brighten enough to tell when the contrast arrives; check that it begins before the contrast, and give the number of volumes until then in the case's field "baseline_volumes", or in "kinetic.baseline")");
    }
    auto count = static_cast<int>(
        std::ranges::find_if(curve, [&](double own) { return own >= curve.front() + rise / 5; }) -
        curve.begin());
    // Few volumes do not tell their noise, but the contrast comes between two of them in one leap.
    const double least =
        std::max(3 * noise, rise * std::min(0.05, 0.4 / static_cast<double>(curve.size())));
    while (count > 1 && curve[count - 1] > mean_of_first(curve, count - 1) + least) {
        --count;
    }
    return count;
}

void check_series(const Image& image) {
    const auto& [volumes, times, baseline] = image.series;
    if (volumes.size() < 2) {
        throw Error(
            "a kinetic map needs several volumes, and it has one; give the whole series as a 4D "
            "image or a DICOM folder");
    }
    if (times.size() != volumes.size()) {
        throw Error(fmt::format(
            R"(it has {} volumes, but {}; give each one's time in seconds in the case's field "times_s")",
            volumes.size(),
            times.empty() ? "its header does not tell their times"
                          : fmt::format("{} times", times.size())));
    }
    if (!std::ranges::all_of(times, [](double own) { return std::isfinite(own); }) ||
        std::ranges::adjacent_find(times, std::greater_equal{}) != times.end()) {
        throw Error(R"(its "times_s" do not rise; give them in the order of its volumes)");
    }
    if (baseline < 0 || baseline >= std::ssize(volumes)) {
        throw Error(fmt::format(
            R"(it has {} volumes, so a "baseline" of {} leaves none with contrast; lower that)",
            volumes.size(), baseline));
    }
    if (std::ranges::count(volumes, image.grid.size, &ImageView::size) < std::ssize(volumes)) {
        throw UsageError("its volumes differ in size; give them all on its grid");
    }
}

/// Turns a voxel's signal into a map's value.
class CurveMeasure {
public:
    explicit CurveMeasure(const Series& series)
        : baseline_(series.baseline),
          times_(series.times_s.begin() + baseline_ - 1, series.times_s.end()) {
        std::vector<double> gaps(times_.size() - 1);
        std::transform(times_.begin() + 1, times_.end(), times_.begin(), gaps.begin(),
                       std::minus{});
        const double reach = std::max(15.0, 2.5 * median_of(gaps));
        for (std::size_t at = 0;
             at < times_.size() && series.volumes.size() > most_unsmoothed_volumes; ++at) {
            smoothers_.push_back(line_through(at, reach));
        }
    }

    /// `curve` is scratch.
    double operator()(KineticMap map, std::span<const double> signal,
                      std::vector<double>& curve) const {
        const double before = mean_of_first(signal, baseline_);
        const std::span<const double> later = signal.subspan(baseline_ - 1);
        curve.resize(later.size());
        for (std::size_t at = 0; at < later.size(); ++at) {
            const double value = smoothers_.empty()
                                     ? later[at]
                                     : std::inner_product(smoothers_[at].weights.begin(),
                                                          smoothers_[at].weights.end(),
                                                          &later[smoothers_[at].first], 0.0);
            curve[at] = (value - before) / before;
        }
        if (!(before > 0) || !std::isfinite(std::accumulate(curve.begin(), curve.end(), 0.0))) {
            return NAN;
        }
        const std::size_t top = std::max_element(curve.begin() + 1, curve.end()) - curve.begin();
        switch (map) {
            case KineticMap::peak_enhancement:
                return curve[top];
            case KineticMap::time_to_peak:
                return times_[top] - times_.front();
            case KineticMap::wash_in:
                return curve[top] / (times_[top] - times_.front());
            case KineticMap::wash_out:
                return top + 1 == curve.size()
                           ? 0
                           : (curve[top] - curve.back()) / (times_.back() - times_[top]);
            case KineticMap::early_enhancement:
                return curve[1];
            case KineticMap::signal_enhancement_ratio:
                return curve.back() != 0 ? curve[1] / curve.back() : NAN;
            case KineticMap::area:
                break;
        }
        double area = 0;
        for (std::size_t at = 1; at < curve.size(); ++at) {
            area += (curve[at - 1] + curve[at]) / 2 * (times_[at] - times_[at - 1]);
        }
        return area;
    }

private:
    struct Smoother {
        std::size_t first = 0;
        std::vector<double> weights;
    };

    /// Local linear regression with a biweight kernel, which keeps a slope up to the curve's ends.
    Smoother line_through(std::size_t at, double reach) const {
        Smoother own{static_cast<std::size_t>(std::ranges::upper_bound(times_, times_[at] - reach) -
                                              times_.begin()),
                     {}};
        std::array<double, 3> moments{};
        for (std::size_t other = own.first;
             other < times_.size() && times_[other] < times_[at] + reach; ++other) {
            const double apart = times_[other] - times_[at];
            const double root = 1 - apart * apart / (reach * reach);
            const double weight = own.weights.emplace_back(root * root);
            moments = {moments[0] + weight, moments[1] + weight * apart,
                       moments[2] + weight * apart * apart};
        }
        const double determinant = moments[0] * moments[2] - moments[1] * moments[1];
        for (std::size_t other = own.first; double& weight : own.weights) {
            const double apart = times_[other++] - times_[at];
            weight *=
                determinant > 0 ? (moments[2] - apart * moments[1]) / determinant : 1 / moments[0];
        }
        return own;
    }

    int baseline_;
    /// From the last volume of the baseline on.
    std::vector<double> times_;
    std::vector<Smoother> smoothers_;
};

Volume<double> map_in(const Series& series, KineticMap map, const Box& box,
                      const Context& context) {
    const CurveMeasure measure(series);
    const std::size_t times = series.volumes.size();
    Volume<double> values(box.size);
    const std::vector<Box> chunks = raster_chunks(box, 1 + (1 << 17) / std::ssize(series.volumes));
    context.check();
    parallel_for(std::ssize(chunks), context.threads(), [&](std::int64_t index, int /*worker*/) {
        const Box& chunk = chunks[index];
        std::vector<Volume<double>> parts(times);
        std::ranges::transform(series.volumes, parts.begin(),
                               [&](const ImageView& own) { return own.cropped(chunk); });
        std::vector<double> signal(times);
        std::vector<double> curve;
        for_each_voxel(chunk, [&](Index3 at) {
            std::ranges::transform(parts, signal.begin(), [&](const Volume<double>& own) {
                return own[at - chunk.start];
            });
            values[at - box.start] = measure(map, signal, curve);
        });
    });
    return values;
}

}  // namespace

void settle_series(PlacedCase& subject, const Settings& settings) {
    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        if (!settings.is_series(channel)) {
            continue;
        }
        Image& image = subject.channels[channel];
        int& baseline = image.series.baseline;
        for (const Channel& own : settings.channels) {
            if (baseline == 0 && own.derivation && own.derivation->kinetic &&
                own.derivation->sources.front() == channel) {
                baseline = own.derivation->kinetic->baseline;
            }
        }
        in_context(image.name, [&] {
            check_series(image);
            baseline =
                baseline > 0 ? baseline : volumes_before_arrival(region_curve(subject, image));
        });
    }
}

Volume<double> kinetic_values(const PlacedCase& subject, const PreparedCase& working,
                              const Settings& settings, std::size_t channel,
                              const Context& context) {
    const Derivation& wanted = settings.channels[channel].derivation.value();
    const std::size_t source = wanted.sources.front();
    const Image& image = subject.channels.at(source);
    const filters::IndexMap& to_image = working.channels[source].to_source;
    // A spline would carry the wild ratios of air into the tissue.
    const bool is_nearest =
        settings.channels[source].preprocess.interpolation == filters::Interpolation::nearest;
    return working.mosaic.filled([&](const Box& part) {
        const Box box{working.box.start + part.start, part.size};
        const Box under = filters::mapped_box(box, to_image, image.grid.size);
        return voxel_count(under.size) == 0
                   ? Volume<double>(box.size, NAN)
                   : filters::resample(
                         map_in(image.series, wanted.kinetic.value().map, under, context),
                         to_image.into(under), box,
                         is_nearest ? filters::Interpolation::nearest
                                    : filters::Interpolation::linear,
                         context.threads());
    });
}

TimeCourse time_course(const PlacedCase& subject, const PreparedCase& working,
                       std::size_t channel) {
    const Image& image = subject.channels[channel];
    const auto& [volumes, times, baseline] = image.series;
    TimeCourse course{channel, times, {}, {}};
    for (double& time : course.times_s) {
        time -= times.at(baseline - 1);
    }
    const std::int64_t values =
        count_region(working.region, working.region.box()) * std::ssize(volumes);
    const std::int64_t step = (1 + (values - 1) / TimeCourse::most_values) | 1;
    std::int64_t seen = 0;
    std::size_t hint = 0;
    std::vector<float> signal(volumes.size());
    for_each_in(working.region, working.region.box(), [&](Index3 place, std::int64_t /*index*/) {
        const Index3 at = working.box.start + working.mosaic.source_of(place, hint);
        const std::optional<Index3> own =
            nearest_voxel(image.grid.size, working.channels[channel].to_source(at));
        if (seen++ % step != 0 || !own) {
            return;
        }
        std::ranges::transform(image.series.volumes, signal.begin(), [&](const ImageView& volume) {
            return static_cast<float>(volume[*own]);
        });
        if (has_features(signal)) {
            course.voxels.push_back(linear_index(at, working.grid.size));
            course.signal.insert(course.signal.end(), signal.begin(), signal.end());
        }
    });
    return course;
}

}  // namespace chasm::habitat
