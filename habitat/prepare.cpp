#include "habitat/prepare.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "core/mosaic.hpp"
#include "habitat/features.hpp"
#include "habitat/normalization.hpp"

namespace chasm::habitat {
namespace {

double context_for(const Settings& settings) {
    return std::accumulate(settings.rings_mm.begin(), settings.rings_mm.end(), usual_context_mm,
                           greater<double>);
}

Index3 needed_margin(const Grid& grid, const Settings& settings) {
    Index3 margin = settings.surroundings ? picture_margin(grid, context_for(settings)) : Index3{};
    for (const Column& column : columns_of(settings)) {
        const Texture& texture = settings.channels[column.channel].texture;
        const windowing::Reach reach = column.family->reach(texture.widest_on(grid));
        if (reach.whole_image || (column.facts().input != windowing::Input::values &&
                                  texture.levels.mode == windowing::LevelMode::linear)) {
            return grid.size;
        }
        margin = max_each(margin, reach.voxels);
    }
    return margin;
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

Volume<double> rounded(Volume<double> values, bool truncates) {
    // The allowance keeps an exact half, whatever the order of its terms.
    std::ranges::transform(values.values(), values.values().begin(), [&](double value) {
        return truncates ? std::trunc(value + std::copysign(1e-9, value)) + 0.0
                         : std::floor(value + 0.5 + 1e-9);
    });
    return values;
}

/// `values_in(part)` gives those of a part of the box.
template <class Values>
Volume<double> part_by_part(const PreparedCase& working, const Values& values_in) {
    if (working.parts.empty()) {
        return values_in(working.region.box());
    }
    Volume<double> values(working.box.size);
    for (const Box& part : working.parts) {
        copy_box(values_in(part), {{}, part.size}, values, part.start);
    }
    return values;
}

Volume<double> channel_values(const ImageView& source, const filters::IndexMap& map,
                              const PreparedCase& working, const Preprocess& settings,
                              int threads) {
    const bool rounds = settings.round ? *settings.round : !map.lossless() && source.all_whole();
    const auto values_in = [&](const Box& part) {
        Volume<double> values =
            filters::resample(source, map, {working.box.start + part.start, part.size},
                              settings.interpolation, threads);
        return rounds ? rounded(std::move(values), settings.truncate) : std::move(values);
    };
    // The last bits of a spline depend on its box.
    return settings.interpolation == filters::Interpolation::bspline && !map.lossless()
               ? values_in(working.region.box())
               : part_by_part(working, values_in);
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

void require_voxels(const Mask& region, const std::string& cause) {
    if (all_zero(std::as_bytes(region.values()))) {
        throw Error("no voxel of the region is left: " + cause);
    }
}

/// For the last channel.
void drop_gaps(PreparedCase& working, const Grid& source, const Context& context) {
    const Volume<double>& values = working.channels.back().values;
    const filters::IndexMap& map = working.channels.back().to_source;
    const auto warn = [&](const std::string& text) {
        context.warn(working.channels.back().name + ": " + text);
    };
    std::int64_t gaps = 0;
    const std::int64_t uncovered =
        restrict_region(working.region, values, [&](double value, std::int64_t at) {
            if (std::isfinite(value)) {
                return true;
            }
            const bool covered =
                !std::isnan(value) ||
                filters::covers(source.size,
                                map(working.box.start + position_of(at, working.box.size)));
            gaps += covered ? 1 : 0;
            return covered;
        });
    require_voxels(
        working.region,
        fmt::format(
            "the image ({}) does not cover it in the first channel ({}); register the images first",
            grid_text(source), grid_text(working.input_grid)));
    if (uncovered > 0) {
        warn(fmt::format("it does not cover {} voxels of the region, which are left out",
                         uncovered));
    }
    if (gaps > 0) {
        restrict_region(working.region, values,
                        [](double value, std::int64_t /*at*/) { return std::isfinite(value); });
    }
    require_voxels(working.region, "all are NaN or infinite; check the image and the mask");
    if (gaps > 0) {
        warn(
            fmt::format("{} voxels of the region are NaN or infinite, and are left out{}", gaps,
                        map.lossless() ? "" : "; so is every voxel that is interpolated from one"));
    }
}

void derive_channel(PreparedCase& working, const Channel& wanted, const Context& context) {
    const Derivation& derivation = wanted.derivation.value();
    Volume<double> values = part_by_part(working, [&](const Box& part) {
        Volume<double> own(part.size);
        for (const Box& chunk : raster_chunks(part, 1 << 18)) {
            context.check();
            copy_box(derivation.of([&](std::size_t source) {
                return working.channels[source].values.cropped(chunk);
            }),
                     {{}, chunk.size}, own, chunk.start - part.start);
        }
        return wanted.preprocess.round == true ? rounded(std::move(own), false) : std::move(own);
    });
    const std::string name = "channel " + wanted.name;
    const std::int64_t undefined =
        restrict_region(working.region, values,
                        [](double value, std::int64_t /*at*/) { return std::isfinite(value); });
    require_voxels(working.region, name + " is undefined in all of it; check its formula");
    if (undefined > 0) {
        context.warn(fmt::format(
            "{}: its formula is undefined at {} voxels of the region, which are left out", name,
            undefined));
    }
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
    const Box occupied = bounding_box(region);
    const Box around = clipped(grown(occupied, picture_margin(grid, context_mm)), box.size);
    return {box.start + around.start, around.size};
}

std::string prepare_revisions(const Settings& settings) {
    const double mm = context_for(settings);
    return (settings.resample_mm ? " input region 3" : "") +
           (mm > usual_context_mm ? fmt::format(" context {} mm", mm) : "");
}

Index3 source_margin(const Grid& grid, const Settings& settings) {
    if (settings.uses(Baseline::foreground) || settings.uses(Baseline::image) ||
        settings.uses(Baseline::reference)) {
        return grid.size;
    }
    const Grid working =
        settings.resample_mm
            ? filters::respace(grid, *settings.resample_mm, settings.alignment).grid
            : grid;
    const Index3 margin = needed_margin(working, settings);
    // Boxes are rounded outwards on either grid, and a spline's coefficients reach 30 voxels.
    const auto along = [&](int axis) {
        const double voxels = (margin[axis] + 3) * working.spacing.at(axis) / grid.spacing.at(axis);
        return static_cast<int>(
            std::min<double>(voxels + (settings.resample_mm ? 36 : 0), grid.size[axis]));
    };
    return {along(0), along(1), along(2)};
}

PreparedCase prepare(PlacedCase subject, const Settings& settings, const Context& context) {
    validate(settings);
    context.check();
    expect(subject.channels.size() == settings.image_count() &&
               (!settings.uses(Baseline::reference) || !subject.reference.values().empty()),
           "the case was placed with these settings");
    const Image& first = subject.channels.front();
    const filters::Respaced respaced =
        settings.resample_mm
            ? filters::respace(first.grid, *settings.resample_mm, settings.alignment)
            : filters::Respaced{first.grid, {}};
    PreparedCase working{respaced.grid, first.grid, {}, {}, {}};
    working.context_mm = context_for(settings);
    working.box = needed_box(
        filters::mapped_box(subject.region_box, respaced.to_source.inverse(), working.grid.size),
        working.grid, settings);
    const filters::IndexMap to_region = respaced.to_source.into(subject.region_box);
    const bool resampled = !respaced.to_source.lossless();
    if (resampled) {
        require_room_for_grid(working, settings.channels.size(), context);
    }
    working.region = filters::resample(subject.region, to_region, working.box,
                                       settings.mask_interpolation, context.threads());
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
    if (const Mosaic mosaic = Mosaic::of(working.region, working.margin); mosaic.moves()) {
        std::ranges::transform(mosaic.parts(), std::back_inserter(working.parts),
                               &Mosaic::Part::box);
    }
    for (std::size_t channel = 0; channel < subject.channels.size(); ++channel) {
        const Image& image = subject.channels[channel];
        context.check();
        in_context(image.name, [&] {
            const filters::IndexMap map =
                channel == 0 ? respaced.to_source : respaced.to_source.then(map_onto(first, image));
            working.channels.push_back(
                {channel_values(image.values, map, working, settings.channels[channel].preprocess,
                                context.threads()),
                 image.name, map});
            drop_gaps(working, image.grid, context);
        });
    }
    for (const Channel& derived : std::span(settings.channels).subspan(subject.channels.size())) {
        derive_channel(working, derived, context);
    }
    if (settings.resegments()) {
        working.outline = working.region;
    }
    in_context(first.name, [&] { resegment(working, settings); });
    clip_and_normalize(working, subject, settings, context);
    if (resampled) {
        // A voxel of the mask stays or leaves with the working voxel that is nearest to it.
        working.input_region = undropped.input_region;
        undropped.for_each_source([&](Index3 at, Index3 source) {
            working.input_region.mask[at - working.input_region.start] = working.region[source];
        });
    }
    // A parameter may live on until the caller's whole expression ends.
    subject.owner.reset();
    return working;
}

void require_prepared_for(const PreparedCase& subject, const Settings& settings) {
    validate(settings);
    const auto suffices = [&] {
        Box needed = bounding_box(subject.region);
        needed =
            needed_box({subject.box.start + needed.start, needed.size}, subject.grid, settings);
        needed.start = needed.start - subject.box.start;
        return clipped(needed, subject.box.size) == needed &&
               (subject.parts.empty() ||
                max_each(needed_margin(subject.grid, settings), subject.margin) == subject.margin);
    };
    if (subject.channels.size() != settings.channels.size() || !suffices()) {
        throw UsageError(
            "the case was prepared for other channels or narrower windows; prepare it with these "
            "settings");
    }
}

}  // namespace chasm::habitat
