// The gray levels of a prepared case, as habitat/prepare.hpp declares them.

#include <fmt/format.h>

#include <set>

#include "core/quantile.hpp"
#include "habitat/features.hpp"
#include "habitat/normalization.hpp"

namespace chasm::habitat {
namespace {

/// Two values in two bins have lost nothing.
bool has_more_values_than(int count, const Mask& region, const Volume<double>& values) {
    std::set<double> seen;
    for_each_in(region, region.box(), [&](Index3 /*place*/, std::int64_t at) {
        if (std::ssize(seen) <= count) {
            seen.insert(values.values()[at]);
        }
    });
    return std::ssize(seen) > count;
}

/// By more than interpolation's rounding does to a constant.
bool varies(const Spread& spread) {
    return spread.deviation > 1e-12 * std::abs(spread.mean);
}

void judge_bins(int count, const PreparedCase& subject, const PreparedChannel& channel,
                const std::string& key, const Context& context) {
    if (count >= 4 || !has_more_values_than(count, subject.region, channel.values)) {
        return;
    }
    // A fifth of the deviation gives about 32 levels.
    context.doubt_if(
        count < 3, Doubt::few_gray_levels, subject.accepted,
        fmt::format("{}: its bins leave only {} gray levels in the region; set {} to about {:.1g}",
                    channel.name, count, key,
                    spread_in(subject.region, channel.values).deviation / 5));
}

void judge_descriptor_bins(const PreparedCase& subject, const PreparedChannel& channel,
                           const Channel& wanted, const Context& context) {
    double lowest = INFINITY;
    double highest = -lowest;
    for_each_in(subject.region, subject.region.box(), [&](Index3 /*place*/, std::int64_t at) {
        const double bin =
            std::floor(channel.values.values()[at] / wanted.descriptor_bin_width.value_or(1));
        lowest = std::min(lowest, bin);
        highest = std::max(highest, bin);
    });
    judge_bins(highest - lowest < 4 ? static_cast<int>(highest - lowest) + 1 : 4, subject, channel,
               key_in(wanted, "descriptor_bin_width"), context);
}

void judge_levels(const windowing::LevelImage& levels, const PreparedCase& subject,
                  const PreparedChannel& channel, const Channel& wanted, const Context& context) {
    std::int32_t lowest = levels.highest;
    std::int32_t highest = levels.lowest;
    for (std::size_t at = 0; at < levels.region.values().size(); ++at) {
        if (levels.region.values()[at] != 0) {
            lowest = std::min(lowest, levels.levels.values()[at]);
            highest = std::max(highest, levels.levels.values()[at]);
        }
    }
    const std::int32_t count = highest - lowest + 1;
    if (!levels.rounded) {
        judge_bins(count, subject, channel, key_in(wanted, "haralick.levels.width"), context);
    } else if (count < 256 && varies(spread_in(subject.region, channel.values))) {
        context.doubt_if(
            count < 3, Doubt::few_gray_levels, subject.accepted,
            fmt::format("{}: values beside the region lie so far from its own that it keeps only "
                        "{} gray levels; set {}",
                        channel.name, count, key_in(wanted, "haralick.masked")));
    }
}

/// The fence's. Fractional values that are rounded also get some, where a few extreme ones, as of a
/// ratio, would leave the others hardly any level.
std::optional<std::array<double, 2>> limits_for(const Volume<double>& values, const Mask& region,
                                                const Texture& texture) {
    const bool may_round =
        texture.levels.mode == windowing::LevelMode::full && texture.levels.may_round;
    std::vector<double> inside;
    for_each_in(region, texture.fence || may_round ? region.box() : Box{},
                [&](Index3 /*place*/, std::int64_t at) { inside.push_back(values.values()[at]); });
    if (inside.empty() || (!texture.fence && std::ranges::all_of(inside, [](double value) {
            return value == std::floor(value);
        }))) {
        return std::nullopt;
    }
    if (!texture.fence) {
        return limits_of_wild(std::move(inside));
    }
    const double lower = quantile_of(inside, 0.25);
    const double range = quantile_of(inside, 0.75) - lower;
    return range == 0 ? std::nullopt
                      : std::optional(std::array{lower - *texture.fence * range,
                                                 lower + (1 + *texture.fence) * range});
}

}  // namespace

windowing::LevelImage levels_for(const Volume<double>& values, const Mask& region,
                                 const Texture& texture, Index3 reach, const Execution& execution) {
    const std::optional<std::array<double, 2>> limits = limits_for(values, region, texture);
    if (!limits) {
        return assign_levels_on(values, region, texture.levels, reach, execution);
    }
    Volume<double> fenced = values;
    for (double& value : fenced.values()) {
        value = std::isfinite(value) ? std::clamp(value, limits->front(), limits->back()) : value;
    }
    return assign_levels_on(fenced, region, texture.levels, reach, execution);
}

windowing::LevelImage level_channel(PreparedCase& subject, std::size_t channel,
                                    const Settings& settings, Index3 reach,
                                    const Context& context) {
    const Channel& wanted = settings.channels.at(channel);
    PreparedChannel& own = subject.channels.at(channel);
    if (wanted.preprocess.standardizes_region()) {
        normalize(own.values, subject.region);
    }
    if (wanted.descriptor_bin_width) {
        judge_descriptor_bins(subject, own, wanted, context);
    }
    if (!has_texture(wanted)) {
        return {};
    }
    Texture texture = wanted.texture;
    windowing::LevelSettings& mode = texture.levels;
    mode.may_round = input_of(wanted) == windowing::Input::any_levels;
    const std::string key = key_in(wanted, "haralick.levels");
    mode.key = key;
    windowing::LevelImage levels = in_context(own.name, [&] {
        return levels_for(own.values, subject.region, texture, reach, context.execution);
    });
    if (mode.mode == windowing::LevelMode::bin_width || levels.rounded) {
        judge_levels(levels, subject, own, wanted, context);
    }
    return levels;
}

}  // namespace chasm::habitat
