#include "habitat/odd_values.hpp"

#include <fmt/format.h>

#include "core/portable_math.hpp"
#include "core/quantile.hpp"
#include "habitat/clusterer.hpp"
#include "habitat/features.hpp"
#include "habitat/survey.hpp"

namespace chasm::habitat {
namespace {

/// No tissue or protocol changes both the size and the spread of values by so much.
constexpr double sure_gain = 10;

/// Whether the habitats depend on the scale of this channel's values, which might be wrong.
bool depends_on_scale(const Channel& channel, const Settings& settings) {
    const std::vector<Column> columns = columns_of({.channels = {channel}});
    const windowing::LevelMode mode = channel.texture.levels.mode;
    const bool has_own_bins =
        mode == windowing::LevelMode::bin_count || mode == windowing::LevelMode::linear;
    const bool takes_values = std::ranges::any_of(columns, [&](const Column& column) {
        return !has_own_bins || column.facts().input == windowing::Input::values ||
               column.facts().name.starts_with("firstorder");
    });
    // SUV truly differs tenfold between lesions, and has checks of its own.
    return takes_values && channel.weight > 0 && !channel.preprocess.normalize &&
           !settings.scaling.per_case && channel.modality != Modality::pet &&
           channel.modality != Modality::other;
}

/// Around 0, another gain looks like other noise.
bool shows_gain(const ChannelKind& kind) {
    return 2 * std::abs(kind.median) > kind.width;
}

std::string words_for(const Channel& channel) {
    return channel.name.empty() ? "the image" : "the channel " + channel.name;
}

std::string remedy_for(const Channel& channel) {
    const std::string normalizing = fmt::format(R"(set {} to "zscore" and {} to "foreground")",
                                                key_in(channel, "preprocess.normalize"),
                                                key_in(channel, "preprocess.normalize_over"));
    if (!channel.modality) {
        return fmt::format(R"(say what it is with {}: "ct", "pet", "mr", "adc" or "other"; or {})",
                           key_in(channel, "modality"), normalizing);
    }
    return channel.modality == Modality::mr ? normalizing : "give all cases in one unit";
}

template <class Value>
std::vector<double> known_values(const std::vector<ChannelKind>& kinds, const Value& value_of) {
    std::vector<double> values;
    for (const ChannelKind& own : kinds) {
        if (own.width > 0) {
            values.push_back(std::invoke(value_of, own));
        }
    }
    return values;
}

/// A normal deviation, from the median distance to the median.
double robust_deviation(std::vector<double> values) {
    const double median = median_of(values);
    std::ranges::for_each(values, [=](double& value) { value = std::abs(value - median); });
    return 1.4826 * median_of(values, 0);
}

/// From the case at the 10th percentile to that at the 90th. There must be some.
double ratio_among(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() - 1 - values.size() / 10] / values[values.size() / 10];
}

}  // namespace

std::vector<ChannelKind> kinds_of(const PlacedCase& subject, const Settings& settings) {
    const Box box = subject.region.box();
    const std::int64_t step = count_region(subject.region, box) / 4096 | 1;
    std::vector<Index3> places;
    std::int64_t seen = 0;
    for_each_in(subject.region, box, [&](Index3 at, std::int64_t /*index*/) {
        if (seen++ % step == 0) {
            places.push_back(at);
        }
    });
    std::vector<ChannelKind> kinds;
    for (const Image& image : subject.channels) {
        const filters::IndexMap to_image =
            kinds.empty() ? filters::IndexMap{} : map_onto(subject.channels.front(), image);
        const auto value_at = [&](Index3 place) {
            const std::array<double, 3> at = to_image(subject.region_box.start + place);
            const auto nearest = [&](int axis) {
                return static_cast<int>(
                    std::clamp(std::round(at.at(axis)), 0.0, image.grid.size[axis] - 1.0));
            };
            return filters::covers(image.grid.size, at)
                       ? image.values[{nearest(0), nearest(1), nearest(2)}]
                       : NAN;
        };
        const std::array<double, 2> range = settings.channels[kinds.size()].preprocess.range;
        std::vector<double> values(places.size());
        std::ranges::transform(places, values.begin(), value_at);
        std::erase_if(values, [=](double value) {
            // Artifacts hold floats.
            return !(value >= range[0] && value <= range[1] && std::abs(value) < 1e38);
        });
        ChannelKind& own = kinds.emplace_back();
        own.spacing = image.has_spacing() ? upright_spacing(image.grid, settings) : own.spacing;
        if (!values.empty()) {
            own.median = quantile_of(values, 0.5);
            own.width = quantile_of(values, 0.75) - quantile_of(values, 0.25);
            own.is_signed = std::ranges::min(values) < 0 || value_at({}) < 0 ||
                            value_at(box.size - Index3{1, 1, 1}) < 0;
            own.looks_mixed = own.is_signed && own.median > 0 && own.median < 150 &&
                              own.width < 60 &&
                              50 * std::ranges::count_if(
                                       values, [](double hu) { return hu < -80 || hu > 300; }) >
                                  std::ssize(values);
        }
    }
    return kinds;
}

ChannelScatter summarize_values(const std::vector<ChannelKind>& kinds, ChannelKind& usual) {
    for (const auto field : {&ChannelKind::median, &ChannelKind::width}) {
        usual.*field = median_of(known_values(kinds, field), 0);
    }
    return {robust_deviation(known_values(kinds, &ChannelKind::median)),
            robust_deviation(known_values(kinds, [](const ChannelKind& own) {
                return own.width > 0 ? portable::log(own.width) : NAN;
            }))};
}

void judge_values(const StudyCase& subject, std::size_t channel, const TrainingFacts& usual,
                  const std::string& others, const Settings& settings, const Context& context) {
    const Channel& wanted = settings.channels.at(channel);
    const ChannelKind& own = subject.facts.channels.at(channel);
    const ChannelKind& theirs = usual.channels.at(channel);
    if (own.width == 0 || theirs.width == 0 || channel >= usual.scatters.size() ||
        !depends_on_scale(wanted, settings)) {
        return;
    }
    const ChannelScatter& scatter = usual.scatters[channel];
    // Noise changes only the width, and tissue mostly the median.
    const auto [low, high] = std::minmax(
        {own.width / theirs.width, shows_gain(theirs) ? std::abs(own.median / theirs.median) : 1});
    const bool has_unit = wanted.modality && wanted.modality != Modality::mr;
    const double most_gain = std::max(has_unit || usual.cases < 3 ? sure_gain : 3,
                                      portable::exp(std::min(5 * scatter.of_log_width, 700.0)));
    const double most_offset =
        std::max({15 * std::max(own.width, theirs.width), 6 * scatter.of_median,
                  4 * std::min(std::abs(own.median), std::abs(theirs.median))});
    std::string cause;
    if (low > most_gain || high < 1 / most_gain) {
        cause = fmt::format("has {:.2g} times the scale of {}, as with another gain or unit",
                            low > 1 ? low : high, others);
    } else if (!wanted.center_cases && std::abs(own.median - theirs.median) > most_offset) {
        cause = fmt::format(
            "has the median {:.4g} where {} have {:.4g}, as when a CT lacks its intercept",
            own.median, others, theirs.median);
    }
    if (!cause.empty()) {
        context.doubt(
            Doubt::odd_values, subject.accepted,
            fmt::format(
                "in its region {} {}, so its habitats would not compare; correct its file, or {}",
                words_for(wanted), cause, remedy_for(wanted)));
    }
}

void judge_scales(const std::vector<const StudyCase*>& cases, const Settings& settings,
                  const Context& context) {
    for (std::size_t place = 0; place < settings.image_count(); ++place) {
        std::vector<ChannelKind> kinds;
        for (const StudyCase* subject : cases) {
            if (place < subject->facts.channels.size() &&
                shows_gain(subject->facts.channels[place]) &&
                !subject->accepted.contains(Doubt::odd_values)) {
                kinds.push_back(subject->facts.channels[place]);
            }
        }
        const Channel& channel = settings.channels[place];
        if (!channel.modality && clusterer_of(settings).compares_levels() &&
            channel.preprocess.range == Preprocess{}.range &&
            std::ranges::any_of(kinds, &ChannelKind::looks_mixed)) {
            context.warn(fmt::format(
                R"(if {} is CT, some regions hold fat, air or bone, which can take habitats; set {} to "ct" to leave those out, or else to "other")",
                words_for(channel), key_in(channel, "modality")));
        }
        const std::vector<double> widths = known_values(kinds, &ChannelKind::width);
        if (widths.size() < 2 || !depends_on_scale(channel, settings)) {
            continue;
        }
        const double ratio = std::min(ratio_among(widths),
                                      ratio_among(known_values(kinds, [](const ChannelKind& own) {
                                          return std::abs(own.median);
                                      })));
        const bool needs_modality =
            !channel.modality && !channel.center_cases && clusterer_of(settings).compares_levels();
        const bool may_be_mr =
            needs_modality && std::ranges::none_of(kinds, &ChannelKind::is_signed);
        const std::string text =
            fmt::format("the cases of {} differ {:.3g}-fold in scale", words_for(channel), ratio);
        if (ratio > (may_be_mr ? 2 : (needs_modality ? 4 : sure_gain))) {
            context.doubt(Doubt::odd_values, {},
                          fmt::format("{}, so its habitats would only tell them apart; {}", text,
                                      remedy_for(channel)));
        } else if (may_be_mr && ratio > 1.25) {
            context.warn(
                fmt::format("{}. That is taken for their tissue, which would be wrong for MR; {}",
                            text, remedy_for(channel)));
        }
    }
}

}  // namespace chasm::habitat
