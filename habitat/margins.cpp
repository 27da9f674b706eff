#include "habitat/margins.hpp"

#include <numeric>

#include "habitat/features.hpp"
#include "habitat/filtered.hpp"

namespace chasm::habitat {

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

Index3 steps_reach(const Grid& grid, const Box& box, const Settings& settings) {
    std::vector<Index3> reaches;
    Index3 most;
    for (const Channel& channel : settings.channels) {
        Index3 own;
        for (const std::size_t source :
             channel.derivation ? channel.derivation->sources : std::vector<std::size_t>{}) {
            own = max_each(own, reaches.at(source));
        }
        for (const ChannelStep& step : channel.steps) {
            own = own + step.reach(grid, clipped(grown(box, own), grid.size));
        }
        most = max_each(most, reaches.emplace_back(own));
    }
    return most;
}

Index3 needed_margin(const Grid& grid, const Box& region, const Settings& settings) {
    Index3 margin = settings.surroundings ? picture_margin(grid, context_mm(settings)) : Index3{};
    if (window_margin(grid, settings) == grid.size) {
        return grid.size;
    }
    for (const Column& column : columns_of(settings)) {
        const Texture& texture = settings.channels[column.channel].texture;
        margin = max_each(margin, column.family->reach(texture.widest_on(grid)).voxels);
    }
    margin = max_each(margin, described_filters_reach(grid, region, settings));
    return margin + steps_reach(grid, grown(region, margin), settings);
}

Index3 picture_margin(const Grid& grid, double mm) {
    const auto along = [&](int axis) {
        const double most = mm > usual_context_mm ? grid.size[axis] : 64;
        return static_cast<int>(std::clamp(std::ceil(mm / grid.spacing.at(axis)), 1.0, most));
    };
    return {along(0), along(1), along(2)};
}

double context_mm(const Settings& settings) {
    return std::accumulate(settings.rings_mm.begin(), settings.rings_mm.end(), usual_context_mm,
                           greater<double>);
}

Index3 needed_source_margin(const Grid& grid, const Box& region, const Settings& settings) {
    const Resampling wanted = settings.resampling_for(grid);
    const auto [working, to_source] =
        wanted ? filters::respace(grid, *wanted, settings.alignment) : filters::Respaced{grid, {}};
    const Index3 margin = needed_margin(
        working, filters::mapped_box(grown(region, {1, 1, 1}), to_source.inverse(), working.size),
        settings);
    // Boxes are rounded outwards on either grid.
    const auto along = [&](int axis) {
        const double voxels = (margin[axis] + 3) * working.spacing.at(axis) / grid.spacing.at(axis);
        return static_cast<int>(std::min<double>(voxels, grid.size[axis]));
    };
    return {along(0), along(1), along(2)};
}

Index3 source_margin(const Grid& grid, const Box& region, const Settings& settings) {
    if (settings.uses(Baseline::foreground) || settings.uses(Baseline::image) ||
        settings.uses(Baseline::reference)) {
        return grid.size;
    }
    // A spline's coefficients reach 30 voxels.
    return needed_source_margin(grid, region, settings) +
           (settings.resampling_for(grid) ? 36 : 0) * Index3{1, 1, 1};
}

void require_prepared_for(const PreparedCase& subject, const Settings& settings) {
    validate(settings);
    const auto suffices = [&] {
        if (subject.mosaic.moves()) {
            return max_each(needed_margin(subject.grid, subject.region_box, settings),
                            subject.margin) == subject.margin &&
                   max_each(window_margin(subject.grid, settings), subject.window_margin) ==
                       subject.window_margin;
        }
        Box needed = bounding_box(subject.region);
        needed.start = subject.box.start + needed.start;
        needed = clipped(grown(needed, needed_margin(subject.grid, needed, settings)),
                         subject.grid.size);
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
