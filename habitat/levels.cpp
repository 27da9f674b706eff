// The gray levels of a prepared case, as habitat/prepare.hpp declares them.

#include <fmt/format.h>

#include "core/quantile.hpp"
#include "habitat/features.hpp"
#include "habitat/normalization.hpp"

namespace chasm::habitat {
namespace {

void warn_about_few_levels(const windowing::LevelImage& levels, const Mask& region,
                           const PreparedChannel& channel, const Channel& wanted,
                           const Context& context) {
    std::int32_t lowest = levels.highest;
    std::int32_t highest = levels.lowest;
    for (std::size_t at = 0; at < levels.region.values().size(); ++at) {
        if (levels.region.values()[at] != 0) {
            lowest = std::min(lowest, levels.levels.values()[at]);
            highest = std::max(highest, levels.levels.values()[at]);
        }
    }
    const std::int32_t count = highest - lowest + 1;
    const double deviation =
        count < (levels.rounded ? 256 : 4) ? spread_in(region, channel.values).deviation : 0;
    if (deviation > 0 && levels.rounded) {
        context.warn(
            fmt::format("{}: values beside the region lie so far from its own that it keeps only "
                        "{} gray levels; set {}",
                        channel.name, count, key_in(wanted, "haralick.masked")));
    } else if (deviation > 0) {
        // A fifth of the deviation gives about 32 levels.
        context.warn(fmt::format(
            "{}: its bins leave only {} gray levels in the region; set "
            "{} to about {:.1g}",
            channel.name, count, key_in(wanted, "haralick.levels.width"), deviation / 5));
    }
}

}  // namespace

windowing::LevelImage levels_for(const Volume<double>& values, const Mask& region,
                                 const Texture& texture, Index3 reach, const Execution& execution) {
    std::vector<double> inside;
    for_each_in(region, texture.fence ? region.box() : Box{},
                [&](Index3 /*place*/, std::int64_t at) { inside.push_back(values.values()[at]); });
    const double lower = inside.empty() ? 0 : quantile_of(inside, 0.25);
    const double range = inside.empty() ? 0 : quantile_of(inside, 0.75) - lower;
    if (!texture.fence || range == 0) {
        return assign_levels_on(values, region, texture.levels, reach, execution);
    }
    Volume<double> fenced = values;
    for (double& value : fenced.values()) {
        value = std::isfinite(value) ? std::clamp(value, lower - *texture.fence * range,
                                                  lower + (1 + *texture.fence) * range)
                                     : value;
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
        warn_about_few_levels(levels, subject.region, own, wanted, context);
    }
    return levels;
}

}  // namespace chasm::habitat
