#include "habitat/prepare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "core/mosaic.hpp"
#include "habitat/features.hpp"
#include "habitat/foreign_tissue.hpp"
#include "habitat/normalization.hpp"
#include "habitat/working_values.hpp"

namespace chasm::habitat {
namespace {

/// Of windows and filters. All of the grid where a feature is defined over the whole image.
Index3 window_margin(const Grid& grid, const Settings& settings) {
    // Masked windows reach nothing outside the region, but must not see another lesion come near.
    Index3 margin{1, 1, 1};
    for (const Column& column : columns_of(settings)) {
        const Texture& texture = settings.channels[column.channel].texture;
        const windowing::Window window = texture.widest_on(grid);
        const windowing::Reach reach = column.family->reach(window);
        if (reach.whole_image || (column.facts().input != windowing::Input::values &&
                                  texture.levels.mode == windowing::LevelMode::linear)) {
            return grid.size;
        }
        margin = max_each(margin, max_each(reach.voxels, window.reach()));
    }
    return margin;
}

/// Steps may follow each other, also through a derivation.
Index3 steps_reach(const Grid& grid, const Settings& settings) {
    std::vector<Index3> reaches;
    for (const Channel& channel : settings.channels) {
        Index3 own;
        for (const std::size_t source :
             channel.derivation ? channel.derivation->sources : std::vector<std::size_t>{}) {
            own = max_each(own, reaches.at(source));
        }
        for (const ChannelStep& step : channel.steps) {
            own = own + step.reach(grid);
        }
        reaches.push_back(own);
    }
    return std::accumulate(reaches.begin(), reaches.end(), Index3{},
                           [](Index3 a, Index3 b) { return max_each(a, b); });
}

Index3 needed_margin(const Grid& grid, const Settings& settings) {
    Index3 margin = settings.surroundings ? picture_margin(grid, context_mm(settings)) : Index3{};
    if (window_margin(grid, settings) == grid.size) {
        return grid.size;
    }
    for (const Column& column : columns_of(settings)) {
        const Texture& texture = settings.channels[column.channel].texture;
        margin = max_each(margin, column.family->reach(texture.widest_on(grid)).voxels);
    }
    return margin + steps_reach(grid, settings);
}

Box needed_box(const Box& region, const Grid& grid, const Settings& settings) {
    const Index3 margin = needed_margin(grid, settings);
    return margin == grid.size ? Box{{}, grid.size} : clipped(grown(region, margin), grid.size);
}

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
                           const Channel& wanted) {
    for (const ChannelStep& step : wanted.steps) {
        for (const Mosaic::Part& part : working.mosaic.parts()) {
            copy_box(step.apply(values.cropped({part.place, part.box.size}), working.grid),
                     {{}, part.box.size}, values, part.place);
        }
    }
    return values;
}

void derive_channel(PreparedCase& working, const Channel& wanted, double most_missing,
                    const Context& context) {
    const Derivation& derivation = wanted.derivation.value();
    Volume<double> values(working.region.size());
    for (const Box& chunk : raster_chunks(values.box(), 1 << 18)) {
        context.check();
        copy_box(derivation.of([&](std::size_t source) {
            return working.channels[source].values.cropped(chunk);
        }),
                 {{}, chunk.size}, values, chunk.start);
    }
    values = after_steps(
        wanted.preprocess.round == true ? rounded(std::move(values), false) : std::move(values),
        working, wanted);
    const std::string name = "channel " + wanted.name;
    const std::int64_t undefined = restrict_region(working.region, values, is_finite_at);
    require_voxels(working.region, name + " is undefined in all of it; check its formula");
    note_loss(working, undefined, Doubt::missing_values, most_missing, name,
              "its formula is undefined at {}, which are left out; check the formula, as for a "
              "division by 0",
              context);
    // Its grain is that of its coarsest source.
    const std::size_t coarsest = std::ranges::min(derivation.sources, {}, [&](std::size_t source) {
        const std::array<double, 9>& steps = working.channels[source].to_source.matrix;
        return std::inner_product(steps.begin(), steps.end(), steps.begin(), 0.0);
    });
    working.channels.push_back({std::move(values), name, working.channels[coarsest].to_source});
}

void resegment(PreparedCase& working, const Settings& settings) {
    for (std::size_t channel = 0; channel < working.channels.size(); ++channel) {
        const std::array<double, 2> range = settings.channels[channel].preprocess.range;
        if (std::isfinite(range[0]) || std::isfinite(range[1])) {
            restrict_region(working.region, working.channels[channel].values,
                            [=](double value, std::int64_t /*at*/) {
                                return value >= range[0] && value <= range[1];
                            });
        }
    }
    require_voxels(working.region, "all lie outside preprocess.range; widen it");
    for (std::size_t channel = 0; channel < working.channels.size(); ++channel) {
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

}  // namespace

Index3 picture_margin(const Grid& grid, double mm) {
    const auto along = [&](int axis) {
        const double most = mm > usual_context_mm ? grid.size[axis] : 64;
        return static_cast<int>(std::clamp(std::ceil(mm / grid.spacing.at(axis)), 1.0, most));
    };
    return {along(0), along(1), along(2)};
}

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

double context_mm(const Settings& settings) {
    return std::accumulate(settings.rings_mm.begin(), settings.rings_mm.end(), usual_context_mm,
                           greater<double>);
}

Index3 needed_source_margin(const Grid& grid, const Settings& settings) {
    const Resampling wanted = settings.resampling_for(grid);
    const Grid working = wanted ? filters::respace(grid, *wanted, settings.alignment).grid : grid;
    const Index3 margin = needed_margin(working, settings);
    // Boxes are rounded outwards on either grid.
    const auto along = [&](int axis) {
        const double voxels = (margin[axis] + 3) * working.spacing.at(axis) / grid.spacing.at(axis);
        return static_cast<int>(std::min<double>(voxels, grid.size[axis]));
    };
    return {along(0), along(1), along(2)};
}

Index3 source_margin(const Grid& grid, const Settings& settings) {
    if (settings.uses(Baseline::foreground) || settings.uses(Baseline::image) ||
        settings.uses(Baseline::reference)) {
        return grid.size;
    }
    // A spline's coefficients reach 30 voxels.
    return needed_source_margin(grid, settings) +
           (settings.resampling_for(grid) ? 36 : 0) * Index3{1, 1, 1};
}

filters::Respaced working_grid(const PlacedCase& subject, const Settings& settings) {
    if (subject.working) {
        return *subject.working;
    }
    const Grid& first = subject.channels.front().grid;
    const Resampling& wanted =
        settings.common_grid.mm[0] == 0 ? settings.resample_mm : subject.resample_mm;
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
    working.box = needed_box(
        filters::mapped_box(subject.region_box, respaced.to_source.inverse(), working.grid.size),
        working.grid, settings);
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
    if (from_drawn) {
        // What lies outside the image has been counted.
        for_each_in(working.region, working.region.box(), [&](Index3 at, std::int64_t /*index*/) {
            working.region[at] =
                filters::covers(first.grid.size, respaced.to_source(working.box.start + at)) ? 1
                                                                                             : 0;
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
    working.margin = needed_margin(working.grid, settings);
    working.window_margin = window_margin(working.grid, settings);
    working.mosaic =
        Mosaic::of(working.region, working.window_margin + steps_reach(working.grid, settings),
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
                     interpolated(image, map, working, settings.channels[channel].preprocess,
                                  in_region, context.threads()),
                     working, settings.channels[channel]),
                 image.name,
                 map,
                 {},
                 image.usual_bin_width});
        });
        drop_gaps(working, image.grid, most_missing, context);
    }
    for (const Channel& derived : std::span(settings.channels).subspan(subject.channels.size())) {
        derive_channel(working, derived, most_missing, context);
    }
    if (settings.resegments()) {
        working.outline = working.region;
    }
    in_context(first.name, [&] { resegment(working, settings); });
    drop_foreign_tissue(working, settings, context);
    clip_and_normalize(working, subject, settings, context);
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

void require_prepared_for(const PreparedCase& subject, const Settings& settings) {
    validate(settings);
    const auto suffices = [&] {
        if (subject.mosaic.moves()) {
            return max_each(needed_margin(subject.grid, settings), subject.margin) ==
                       subject.margin &&
                   max_each(window_margin(subject.grid, settings), subject.window_margin) ==
                       subject.window_margin;
        }
        Box needed = bounding_box(subject.region);
        needed =
            needed_box({subject.box.start + needed.start, needed.size}, subject.grid, settings);
        needed.start = needed.start - subject.box.start;
        return clipped(needed, subject.box.size) == needed;
    };
    if (subject.channels.size() != settings.channels.size() || !suffices()) {
        throw UsageError(
            "the case was prepared for other channels or narrower windows; prepare it with these "
            "settings");
    }
}

}  // namespace chasm::habitat
