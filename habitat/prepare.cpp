#include "habitat/prepare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <utility>

#include <map>
#include "core/mosaic.hpp"
#include "habitat/as_pyradiomics.hpp"
#include "habitat/features.hpp"
#include "habitat/foreign_tissue.hpp"
#include "habitat/kinetics.hpp"
#include "habitat/margins.hpp"
#include "habitat/normalization.hpp"
#include "habitat/working_values.hpp"

namespace chasm::habitat {
namespace {

void require_room_for_grid(const PreparedCase& working, std::size_t channels,
                           const Context& context) {
    const std::int64_t voxels = voxel_count(working.box.size);
    for (int axis = 0; axis < 3; ++axis) {
        if (const double factor =
                working.input_grid.spacing.at(axis) / working.grid.spacing.at(axis);
            factor > 32 && voxels > 1 << 20) {
            throw Error(
                fmt::format("resampling would cut each voxel into {:.3g} along an axis, past the "
                            "limit of 32, and "
                            "give {} voxels; raise preprocess.resample_mm, which is in millimetres",
                            factor, voxels));
        }
    }
    // Values, levels and regions. As many voxels as the input has count as the case in hand.
    const std::int64_t added = voxels - voxel_count(working.input_grid.size);
    context.require_memory(added * 19 * static_cast<std::int64_t>(channels) +
                               std::int64_t{working.grid.size.x} * working.grid.size.y,
                           fmt::format("resampling to {} voxels", voxels),
                           "raise preprocess.resample_mm");
}

/// Returns how many voxels left.
template <class Keeps>
std::int64_t restrict_region(Mask& region, const Volume<double>& values, const Keeps& keeps) {
    std::int64_t dropped = 0;
    for_each_in(region, region.box(), [&](Index3 /*place*/, std::int64_t at) {
        if (!keeps(values.values()[at], at)) {
            region.values()[at] = 0;
            ++dropped;
        }
    });
    return dropped;
}

void require_voxels(const Mask& region, const std::string& cause, const std::string& image = "") {
    if (all_zero(std::as_bytes(region.values()))) {
        throw Error(image + (image.empty() ? "" : ": ") +
                    "no voxel of the region is left: " + cause);
    }
}

/// Tells of voxels that have left the region; over `most` of it is the doubt. `text` has a place
/// for their number and share.
void note_loss(PreparedCase& working, std::int64_t lost, Doubt doubt, double most,
               const std::string& name, const char* text, const Context& context) {
    if (lost == 0) {
        return;
    }
    const double share =
        static_cast<double>(lost) /
        static_cast<double>(lost + count_region(working.region, working.region.box()));
    working.lost_share += share * (1 - working.lost_share);
    context.doubt_if(
        share > most, doubt, working.accepted,
        name + ": " +
            fmt::format(fmt::runtime(text),
                        fmt::format("{} voxels of the region ({:.3g}%)", lost, 100 * share)));
}

bool is_finite_at(double value, std::int64_t /*at*/) {
    return std::isfinite(value);
}

/// For the last channel.
void drop_gaps(PreparedCase& working, const Grid& source, double most_missing,
               const Context& context) {
    const PreparedChannel& own = working.channels.back();
    std::size_t hint = 0;
    const std::int64_t uncovered =
        restrict_region(working.region, own.values, [&](double value, std::int64_t at) {
            return !std::isnan(value) ||
                   filters::covers(
                       source.size,
                       own.to_source(
                           working.box.start +
                           working.mosaic.source_of(position_of(at, working.mosaic.size()), hint)));
        });
    require_voxels(
        working.region,
        fmt::format(
            "the image ({}) does not cover it in the first channel ({}); register the images first",
            grid_text(source), grid_text(working.input_grid)),
        own.name);
    note_loss(working, uncovered, Doubt::channel_incomplete, most_uncovered_share, own.name,
              "it does not cover {}, which are left out; give a scan that covers the lesion, set "
              "preprocess.register, or leave the channel out",
              context);
    const std::int64_t gaps = restrict_region(working.region, own.values, is_finite_at);
    require_voxels(working.region, "all are NaN or infinite; check the image and the mask",
                   own.name);
    note_loss(
        working, gaps, Doubt::missing_values, most_missing, own.name,
        "{} are NaN, infinite or DICOM's padding, and are left out; check the image and the mask",
        context);
}

/// Each part of a mosaic is a box of its own to them.
Volume<double> after_steps(Volume<double> values, const PreparedCase& working,
                           const Channel& wanted, const Context& context) {
    for (const ChannelStep& step : wanted.steps) {
        Volume<double> result(values.size());
        for (const Mosaic::Part& part : working.mosaic.parts()) {
            copy_box(step.apply(values.cropped({part.place, part.box.size}), working.grid, context),
                     {{}, part.box.size}, result, part.place);
        }
        values = std::move(result);
    }
    return values;
}

/// With `is_late`, its sources are as they are analyzed.
Volume<double> formula_values(const PreparedCase& working, const Derivation& derivation,
                              const Settings& settings, bool is_late, const Context& context) {
    std::map<std::size_t, Volume<double>> standardized;
    for (const std::size_t source : derivation.sources) {
        if (is_late && settings.channels[source].preprocess.standardizes_region()) {
            normalize(standardized[source] = working.channels[source].values, working.region);
        }
    }
    Volume<double> values(working.region.size());
    for (const Box& chunk : raster_chunks(values.box(), 1 << 18)) {
        context.check();
        copy_box(derivation.of([&](std::size_t source) {
            return (standardized.contains(source) ? standardized.at(source)
                                                  : working.channels[source].values)
                .cropped(chunk);
        }),
                 {{}, chunk.size}, values, chunk.start);
    }
    return values;
}

/// The next one.
void derive_channel(PreparedCase& working, const PlacedCase& subject, const Settings& settings,
                    bool is_late, double most_missing, const Context& context) {
    const Channel& wanted = settings.channels.at(working.channels.size());
    const Derivation& derivation = wanted.derivation.value();
    Volume<double> values =
        derivation.kinetic
            ? kinetic_values(subject, working, settings, working.channels.size(), context)
            : formula_values(working, derivation, settings, is_late, context);
    values = after_steps(
        wanted.preprocess.round == true ? rounded(std::move(values), false) : std::move(values),
        working, wanted, context);
    const std::string name = "channel " + wanted.name;
    const std::int64_t undefined = restrict_region(working.region, values, is_finite_at);
    require_voxels(working.region, name + " is undefined in all of it; check its " +
                                       (derivation.kinetic ? "series" : "formula"));
    note_loss(working, undefined, Doubt::missing_values, most_missing, name,
              derivation.kinetic
                  ? "it is undefined at {}, which are left out; check for a signal of 0 before the "
                    "contrast, or for a ratio that has no enhancement to divide by"
                  : "its formula is undefined at {}, which are left out; check the formula, as for "
                    "a division by 0",
              context);
    // Its grain is that of its coarsest source.
    const std::size_t coarsest = std::ranges::min(derivation.sources, {}, [&](std::size_t source) {
        const std::array<double, 9>& steps = working.channels[source].to_source.matrix;
        return std::inner_product(steps.begin(), steps.end(), steps.begin(), 0.0);
    });
    working.channels.push_back({std::move(values), name, working.channels[coarsest].to_source});
}

std::array<double, 2> range_in_values(const Preprocess& wanted, const Mask& region,
                                      const Volume<double>& values) {
    if (wanted.range_mode == RangeMode::absolute) {
        return wanted.range;
    }
    Spread unit{0, -INFINITY};
    if (wanted.range_mode == RangeMode::sigma) {
        unit = spread_in(region, values);
    } else {
        for_each_in(region, region.box(), [&](Index3 /*place*/, std::int64_t at) {
            unit.deviation = std::max(unit.deviation, values.values()[at]);
        });
    }
    std::array<double, 2> range = wanted.own_range;
    for (double& end : range) {
        end = std::isfinite(end) ? unit.mean + end * unit.deviation : end;
    }
    return range;
}

/// From the `first` channel on.
void resegment(PreparedCase& working, const Settings& settings, std::size_t first) {
    for (std::size_t channel = first; channel < working.channels.size(); ++channel) {
        const std::array<double, 2> range =
            range_in_values(settings.channels[channel].preprocess, working.region,
                            working.channels[channel].values);
        if (std::isfinite(range[0]) || std::isfinite(range[1])) {
            restrict_region(working.region, working.channels[channel].values,
                            [=](double value, std::int64_t /*at*/) {
                                return value >= range[0] && value <= range[1];
                            });
        }
    }
    require_voxels(working.region, "all lie outside preprocess.range; widen it");
    for (std::size_t channel = first; channel < working.channels.size(); ++channel) {
        if (const std::optional<double> sigmas =
                settings.channels[channel].preprocess.outlier_sigma) {
            const Spread spread = spread_in(working.region, working.channels[channel].values);
            restrict_region(working.region, working.channels[channel].values,
                            [&](double value, std::int64_t /*at*/) {
                                return std::abs(value - spread.mean) <= *sigmas * spread.deviation;
                            });
            require_voxels(working.region, "all count as outliers; raise preprocess.outlier_sigma");
        }
    }
}

/// Derives the other channels, and lets each drop voxels and normalize.
void finish_channels(PreparedCase& working, const PlacedCase& subject, const Settings& settings,
                     double most_missing, const Context& context) {
    const auto has_more = [&] { return working.channels.size() < settings.channels.size(); };
    while (has_more() &&
           !settings.channels[working.channels.size()].derivation.value().follows_preprocessing) {
        derive_channel(working, subject, settings, false, most_missing, context);
    }
    if (settings.resegments()) {
        working.outline = working.region;
    }
    const std::string& name = subject.channels.front().name;
    in_context(name, [&] { resegment(working, settings, 0); });
    drop_foreign_tissue(working, settings, context);
    clip_and_normalize(working, subject, settings, 0, context);
    for (std::size_t channel = working.channels.size(); has_more(); ++channel) {
        derive_channel(working, subject, settings, true, most_missing, context);
        in_context(name, [&] { resegment(working, settings, channel); });
        clip_and_normalize(working, subject, settings, channel, context);
    }
}

Box seen_by_filters(const PlacedCase& subject, const Grid& grid) {
    if (!subject.seen_by_filters) {
        return {{}, grid.size};
    }
    const auto voxel_at = [&](const std::array<double, 3>& point) {
        const std::array<double, 3> at = filters::to_physical(grid).inverse()(point);
        const auto along = [&](int axis) {
            return static_cast<int>(std::floor(at.at(axis) + 0.5));
        };
        return Index3{along(0), along(1), along(2)};
    };
    const Index3 one = voxel_at(subject.seen_by_filters->front());
    const Index3 other = voxel_at(subject.seen_by_filters->back());
    const Index3 low = one + other - max_each(one, other);
    return clipped({low, max_each(one, other) - low + Index3{1, 1, 1}}, grid.size);
}

}  // namespace

Box PreparedCase::picture() const {
    const Box occupied =
        mosaic.moves() ? bounding_box(mosaic.unpacked(region)) : bounding_box(region);
    const Box around = clipped(grown(occupied, picture_margin(grid, context_mm)), box.size);
    return {box.start + around.start, around.size};
}

void PreparedCase::unpack() {
    if (mosaic.moves()) {
        region = mosaic.unpacked(region);
        outline = outline.values().empty() ? Mask() : mosaic.unpacked(outline);
        for (PreparedChannel& channel : channels) {
            channel.values = mosaic.unpacked(channel.values);
        }
        mosaic = Mosaic(box.size);
    }
}

filters::Respaced working_grid(const PlacedCase& subject, const Settings& settings) {
    if (subject.working) {
        return *subject.working;
    }
    const Grid& first = subject.channels.front().grid;
    const Resampling& wanted = settings.common_grid.mm[0] == 0 && !settings.as_pyradiomics()
                                   ? settings.resample_mm
                                   : subject.resample_mm;
    if (!wanted) {
        return {first, {}};
    }
    filters::Respaced own = filters::respace(first, *wanted, settings.alignment);
    if (settings.alignment != filters::Alignment::corner || subject.drawn.values().empty() ||
        own.to_source.lossless()) {
        return own;
    }
    // As in PyRadiomics, the corner is that of a mask that has a grid of its own.
    const std::array<double, 3> corner =
        own.to_source.then(subject.to_drawn).inverse()(std::array{-0.5, -0.5, -0.5});
    filters::IndexMap shift;
    for (int axis = 0; axis < 3; ++axis) {
        const bool is_kept = own.grid.spacing.at(axis) == first.spacing.at(axis);
        shift.offset.at(axis) =
            is_kept ? 0 : corner.at(axis) + 0.5 - std::ceil(corner.at(axis) + 0.5 - 1e-9);
    }
    own.grid.origin = filters::to_physical(own.grid)(shift.offset);
    own.grid.size =
        own.grid.size + Index3{shift.offset[0] < 0, shift.offset[1] < 0, shift.offset[2] < 0};
    return {own.grid, shift.then(own.to_source)};
}

PreparedCase prepare(PlacedCase subject, const Settings& settings, const Context& context) {
    validate(settings);
    context.check();
    expect(subject.channels.size() == settings.image_count() &&
               (!settings.uses(Baseline::reference) || !subject.reference.values().empty()),
           "the case was placed with these settings");
    const Image& first = subject.channels.front();
    const filters::Respaced respaced = working_grid(subject, settings);
    PreparedCase working{respaced.grid, first.grid, {}, {}, {}};
    working.context_mm = context_mm(settings);
    working.accepted = subject.accepted;
    working.lost_share = subject.lost_share;
    working.has_spacing = first.has_spacing();
    working.region_box =
        filters::mapped_box(subject.region_box, respaced.to_source.inverse(), working.grid.size);
    working.seen_by_filters = seen_by_filters(subject, working.grid);
    working.margin = needed_margin(working.grid, working.region_box, settings);
    working.box = clipped(grown(working.region_box, working.margin), working.grid.size);
    const filters::IndexMap to_region = respaced.to_source.into(subject.region_box);
    const bool resampled = !respaced.to_source.lossless();
    if (resampled) {
        require_room_for_grid(working, settings.channels.size(), context);
    }
    // Without a mask, the region is wherever the images have values.
    const bool has_mask =
        count_region(subject.region, subject.region.box()) != voxel_count(first.grid.size);
    const double most_missing = has_mask ? most_missing_share : 1;
    const bool from_drawn = resampled && !subject.drawn.values().empty();
    working.region =
        filters::resample(from_drawn ? subject.drawn : subject.region,
                          from_drawn ? respaced.to_source.then(subject.to_drawn) : to_region,
                          working.box, settings.mask_interpolation, context.threads());
    if (from_drawn || (resampled && settings.as_pyradiomics())) {
        // What lies outside the image has been counted.
        const auto covers = settings.as_pyradiomics() ? itk_covers : filters::covers;
        for_each_in(working.region, working.region.box(), [&](Index3 at, std::int64_t /*index*/) {
            working.region[at] =
                covers(first.grid.size, respaced.to_source(working.box.start + at)) ? 1 : 0;
        });
    }
    const Overlay undropped{
        first.grid,
        working.grid,
        working.box,
        resampled ? working.region : Mask(),
        {subject.region_box.start, resampled ? std::move(subject.region) : Mask()}};
    subject.region = {};
    require_voxels(working.region,
                   "it is smaller than a voxel of preprocess.resample_mm; lower that");

    working.window_margin = window_margin(working.grid, settings);
    // Filters that see one box around all lesions need that whole.
    working.mosaic =
        settings.pyradiomics.pad_distance
            ? Mosaic(working.box.size)
            : Mosaic::of(working.region,
                         working.window_margin + steps_reach(working.grid, working.box, settings),
                         working.margin);
    const Mask unmoved = working.mosaic.moves()
                             ? std::exchange(working.region, working.mosaic.packed(working.region))
                             : Mask();
    // Values, levels and regions.
    context.hold(19 * voxel_count(working.region.size()) * std::ssize(settings.channels));

    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        const Image& image = subject.channels[channel];
        context.check();
        in_context(image.name, [&] {
            const filters::IndexMap map =
                channel == 0 ? respaced.to_source : respaced.to_source.then(map_onto(first, image));
            const Mask& region = resampled ? undropped.input_region.mask
                                           : (working.mosaic.moves() ? unmoved : working.region);
            const filters::IndexMap to_mask =
                map.inverse().then(resampled ? to_region : filters::IndexMap{}.into(working.box));
            const auto in_region = [&](Index3 voxel) {
                const std::array<double, 3> at = to_mask(voxel);
                const auto near = [&](int axis) {
                    return static_cast<int>(
                        std::clamp(std::round(at.at(axis)), 0.0, region.size()[axis] - 1.0));
                };
                return has_mask && filters::covers(region.size(), at) &&
                       region[Index3{near(0), near(1), near(2)}] != 0;
            };
            working.channels.push_back(
                {after_steps(
                     settings.as_pyradiomics()
                         ? interpolated_as_pyradiomics(subject, channel, map, working, settings,
                                                       in_region, context)
                         : interpolated(image, map, working, settings.channels[channel].preprocess,
                                        {}, in_region, context.threads()),
                     working, settings.channels[channel], context),
                 image.name,
                 map,
                 {},
                 image.usual_bin_width});
        });
        drop_gaps(working, image.grid, most_missing, context);
    }
    finish_channels(working, subject, settings, most_missing, context);
    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        if (settings.is_series(channel)) {
            working.courses.push_back(time_course(subject, working, channel));
        }
    }
    if (resampled) {
        // A voxel of the mask stays or leaves with the working voxel that is nearest to it.
        working.input_region = undropped.input_region;
        std::size_t hint = 0;
        undropped.for_each_source([&](Index3 at, Index3 source) {
            working.input_region.mask[at - working.input_region.start] =
                working.region[working.mosaic.place_of(source, hint)];
        });
    }
    // A parameter may live on until the caller's whole expression ends.
    subject.owner.reset();
    return working;
}

}  // namespace chasm::habitat
