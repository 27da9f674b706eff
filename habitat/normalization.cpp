#include "habitat/normalization.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/quantile.hpp"
#include "habitat/as_pyradiomics.hpp"

namespace chasm::habitat {
namespace {

/// Of more voxels than this, every nth counts.
constexpr std::int64_t most_baseline_voxels = 1 << 24;

/// A channel's values all over an image: its own, or for a derived channel the first.
class WholeChannel {
public:
    WholeChannel(const PlacedCase& subject, const Settings& settings, std::size_t channel,
                 const Context& context)
        : subject_(subject),
          settings_(settings),
          channel_(channel),
          host_(channel < subject.channels.size() ? channel : 0),
          context_(context) {}

    std::vector<double> of_image() const {
        return where(image().values.box(), [](const Box& chunk) { return Mask(chunk.size, 1); });
    }

    /// Also gives the level of the background.
    std::vector<double> of_foreground(double& background) const {
        std::vector<double> all;
        const std::int64_t step = 1 + (voxel_count(image().grid.size) - 1) / most_baseline_voxels;
        all.reserve(voxel_count(image().grid.size) / step + 1);
        for (const Box& chunk : raster_chunks(image().values.box(), 1 << 15)) {
            context_.check();
            const Volume<double> part = image().values.cropped(chunk);
            const std::int64_t first = linear_index(chunk.start, image().grid.size);
            for (std::int64_t at = round_up(first, step) - first; at < std::ssize(part.values());
                 at += step) {
                all.push_back(part.values()[at]);
            }
        }
        const Foreground foreground(std::move(all));
        background = host_ == channel_ ? foreground.low() : 0;
        return where(image().values.box(), [&](const Box& chunk) {
            Mask bright(chunk.size);
            std::ranges::transform(image().values.cropped(chunk).values(), bright.values().begin(),
                                   foreground);
            return bright;
        });
    }

    std::vector<double> of_reference() const {
        const filters::IndexMap from_first =
            host_ == 0 ? filters::IndexMap{} : map_onto(subject_.channels.front(), image());
        const filters::IndexMap to_reference = from_first.inverse().into(subject_.reference_box);
        return where(filters::mapped_box(subject_.reference_box, from_first, image().grid.size),
                     [&](const Box& chunk) {
                         return filters::resample(subject_.reference, to_reference, chunk,
                                                  filters::Interpolation::nearest,
                                                  context_.threads());
                     });
    }

private:
    const Image& image() const { return subject_.channels[host_]; }

    Volume<double> values_in(std::size_t channel, const Box& box) const {
        const Channel& wanted = settings_.channels[channel];
        if (wanted.derivation) {
            return wanted.derivation->of(
                [&](std::size_t source) { return values_in(source, box); });
        }
        const Image& own = subject_.channels[channel];
        return filters::resample(own.values,
                                 channel == host_ ? filters::IndexMap{} : map_onto(image(), own),
                                 box, wanted.preprocess.interpolation, context_.threads());
    }

    /// The finite values at the voxels that `choose(chunk)` marks.
    template <class Choose>
    std::vector<double> where(const Box& box, const Choose& choose) const {
        std::vector<double> chosen;
        if (voxel_count(box.size) == 0) {
            return chosen;
        }
        const std::int64_t step = 1 + (voxel_count(box.size) - 1) / most_baseline_voxels;
        chosen.reserve(voxel_count(box.size) / step + 1);
        std::int64_t seen = 0;
        for (const Box& chunk : raster_chunks(box, host_ == channel_ ? 1 << 15 : 1 << 20)) {
            context_.check();
            const Volume<double> values = values_in(channel_, chunk);
            const Mask marked = choose(chunk);
            for_each_in(marked, marked.box(), [&](Index3 /*place*/, std::int64_t at) {
                if (std::isfinite(values.values()[at]) && (step == 1 || seen++ % step == 0)) {
                    chosen.push_back(values.values()[at]);
                }
            });
        }
        return chosen;
    }

    const PlacedCase& subject_;
    const Settings& settings_;
    std::size_t channel_;
    std::size_t host_;
    const Context& context_;
};

std::vector<double> baseline_values(const PreparedCase& working, const PlacedCase& subject,
                                    const Settings& settings, std::size_t channel,
                                    const Context& context, double& background) {
    const WholeChannel whole(subject, settings, channel, context);
    switch (settings.channels[channel].preprocess.baseline) {
        case Baseline::image:
            return whole.of_image();
        case Baseline::foreground:
            return whole.of_foreground(background);
        case Baseline::reference:
            return whole.of_reference();
        case Baseline::region:
            break;
    }
    std::vector<double> values;
    for_each_in(working.region, working.region.box(), [&](Index3 /*place*/, std::int64_t at) {
        values.push_back(working.channels[channel].values.values()[at]);
    });
    return values;
}

Rescaling rescaling_for(std::vector<double> values, const Preprocess& wanted, double zero) {
    Rescaling rescaling;
    if (wanted.clip_percentiles) {
        // Sums keep the voxels' order, since that which a selection leaves differs by library.
        std::vector<double> reordered = values;
        // Whole values stay whole, for `full` levels.
        const bool whole = !wanted.normalize && std::ranges::all_of(values, [](double value) {
            return value == std::floor(value);
        });
        const auto limit = [&](double percent) {
            const double value = quantile_of(reordered, percent / 100);
            return whole ? std::floor(value + 0.5) : value;
        };
        rescaling = {limit(wanted.clip_percentiles->front()),
                     limit(wanted.clip_percentiles->back())};
        std::ranges::transform(values, values.begin(), rescaling);
    }
    if (!wanted.normalize || wanted.standardizes_region()) {
        return rescaling;
    }
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    const double squares = std::accumulate(
        values.begin(), values.end(), 0.0,
        [=](double sum, double value) { return sum + (value - mean) * (value - mean); });
    rescaling.centre = wanted.by_mean ? zero : mean;
    rescaling.scale = wanted.by_mean ? mean - zero : std::sqrt(squares / count);
    if (!(rescaling.scale > 0)) {
        throw Error(fmt::format(
            "the voxels of preprocess.normalize_over have the {} {:.3g}, which nothing can be "
            "normalized by; choose others",
            wanted.by_mean ? "mean" : "deviation", rescaling.scale));
    }
    return rescaling;
}

/// Whether a hundredth of them has most of the spread.
bool has_wild_values(std::vector<double> values) {
    const double median = quantile_of(values, 0.5);
    std::ranges::for_each(values,
                          [=](double& value) { value = (value - median) * (value - median); });
    std::ranges::sort(values);
    const auto last = values.end() - std::ssize(values) / 100;
    return std::accumulate(last, values.end(), 0.0) > std::accumulate(values.begin(), last, 0.0);
}

}  // namespace

Spread spread_in(const Mask& region, const Volume<double>& values) {
    const auto count = static_cast<double>(count_region(region, region.box()));
    const auto mean_of = [&](const auto& term) {
        double sum = 0;
        for_each_in(region, region.box(),
                    [&](Index3 /*place*/, std::int64_t at) { sum += term(values.values()[at]); });
        return sum / count;
    };
    const double mean = mean_of([](double value) { return value; });
    return {mean,
            std::sqrt(mean_of([=](double value) { return (value - mean) * (value - mean); }))};
}

std::optional<std::array<double, 2>> limits_of_wild(std::vector<double> values) {
    const double low = quantile_of(values, 0.01);
    const double high = quantile_of(values, 0.99);
    const auto [least, most] = std::ranges::minmax(values);
    return low < high && most - least > 32 * (high - low)
               ? std::optional(std::array{2 * low - high, 2 * high - low})
               : std::nullopt;
}

void normalize(Volume<double>& values, const Mask& region) {
    const Spread spread = spread_in(region, values);
    for (double& value : values.values()) {
        value = (value - spread.mean) / (spread.deviation > 0 ? spread.deviation : 1);
    }
}

Foreground::Foreground(std::vector<double> values) {
    const double corner = values.front();
    const auto is_common = [all = std::ssize(values)](std::int64_t count) {
        return 10 * count >= all;
    };
    const std::int64_t gaps =
        std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (values.empty()) {
        return;
    }
    const double lowest = quantile_of(values, 0.02);
    const double highest = quantile_of(values, 0.98);
    low_ = lowest;
    // In HU, the lowest values are air.
    const bool is_signed = lowest < -highest / 4 && lowest > -500;
    if (is_signed && is_common(gaps)) {
        return;
    }
    // Gaps are background, as zeros would be.
    values.insert(values.end(), gaps, std::min(lowest, 0.0));
    low_ = gaps == 0 ? lowest : quantile_of(values, 0.02);
    threshold_ = low_ + ((gaps == 0 ? highest : quantile_of(values, 0.98)) - low_) / 10;
    if (corner > threshold_ && corner < highest && is_common(std::ranges::count(values, corner))) {
        threshold_ = -INFINITY;
        background_ = corner;
    }
}

std::vector<std::optional<Rescaling>> whole_image_rescalings(const PlacedCase& subject,
                                                             const Settings& settings,
                                                             const Context& context) {
    std::vector<std::optional<Rescaling>> all(settings.channels.size());
    for (std::size_t channel = 0; channel < all.size(); ++channel) {
        if (const Preprocess& wanted = settings.channels[channel].preprocess;
            wanted.normalizes_first) {
            all[channel] = first_rescaling(subject.channels.at(channel).values, settings, context);
        } else if (wanted.rescales() && wanted.baseline != Baseline::region) {
            double background = 0;
            std::vector<double> values =
                baseline_values({}, subject, settings, channel, context, background);
            all[channel] =
                rescaling_for(std::move(values), wanted, wanted.from_background ? background : 0);
        }
    }
    return all;
}

void clip_and_normalize(PreparedCase& working, const PlacedCase& subject, const Settings& settings,
                        std::size_t first, const Context& context) {
    for (std::size_t channel = first; channel < working.channels.size(); ++channel) {
        const Preprocess& wanted = settings.channels[channel].preprocess;
        const bool is_derived = settings.channels[channel].derivation.has_value();
        if (!wanted.rescales() && !(is_derived && wanted.normalize)) {
            continue;
        }
        PreparedChannel& own = working.channels[channel];
        bool is_wild = false;
        const Rescaling rescaling = in_context(own.name, [&] {
            if (const std::optional<Rescaling> known = channel < subject.rescalings.size()
                                                           ? subject.rescalings[channel]
                                                           : std::nullopt) {
                return *known;
            }
            double background = 0;
            std::vector<double> values =
                baseline_values(working, subject, settings, channel, context, background);
            if (values.empty()) {
                throw Error(
                    "it has no value among the voxels of preprocess.normalize_over; choose others");
            }
            is_wild = is_derived && !wanted.clip_percentiles && has_wild_values(values);
            return rescaling_for(std::move(values), wanted,
                                 wanted.from_background ? background : 0);
        });
        if (is_wild) {
            context.doubt(
                Doubt::extreme_values, working.accepted,
                fmt::format("{}: a few extreme values, as from dividing by nearly 0, decide its "
                            "normalization; set {}",
                            own.name,
                            key_in(settings.channels[channel], "preprocess.clip_percentiles")));
        }
        if (!wanted.rescales()) {
            continue;
        }
        own.out_of_range = wanted.range != Preprocess{}.range ? Mask(own.values.size()) : Mask();
        for_each_voxel(own.values.box(), [&](Index3 at) {
            if (own.values[at] < wanted.range[0] || own.values[at] > wanted.range[1]) {
                own.out_of_range[at] = 1;
            }
            own.values[at] = rescaling(own.values[at]);
        });
    }
}

}  // namespace chasm::habitat
