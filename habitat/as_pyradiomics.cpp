#include "habitat/as_pyradiomics.hpp"

#include <fmt/format.h>

#include "habitat/describe.hpp"

namespace chasm::habitat {
namespace {

/// Of the types that a spline can overshoot.
std::array<double, 2> limits_of(VoxelType type) {
    switch (type) {
        case VoxelType::uint8:
            return {0, UINT8_MAX};
        case VoxelType::uint16:
            return {0, UINT16_MAX};
        case VoxelType::int8:
            return {INT8_MIN, INT8_MAX};
        case VoxelType::int16:
            return {INT16_MIN, INT16_MAX};
        default:
            return {type <= VoxelType::uint64 ? 0 : -INFINITY, INFINITY};
    }
}

}  // namespace

void place_as_pyradiomics(PlacedCase& placed, const Image& mask, const Settings& settings) {
    const Grid& image = placed.channels.front().grid;
    Box box = mask.values.region_box();
    Grid grid = mask.has_geometry && placed.channels.front().has_geometry ? mask.grid : image;
    std::array<double, 3> ratios{1, 1, 1};
    for (int axis = 0; axis < 3 && placed.resample_mm; ++axis) {
        std::optional<double>& mm = placed.resample_mm->at(axis);
        mm = box.size[axis] == 1 ? std::nullopt : mm;
        ratios.at(axis) = grid.spacing.at(axis) / mm.value_or(grid.spacing.at(axis));
    }
    if (!settings.pyradiomics.pad_distance) {
        return;
    }
    const bool resamples =
        std::ranges::any_of(ratios, [](double ratio) { return std::abs(ratio - 1) > 1e-5; });
    const double pad = *settings.pyradiomics.pad_distance;
    if (!resamples) {
        // The mask is then brought onto the image.
        grid = image;
        box = bounding_box(placed.region);
        box.start = placed.region_box.start + box.start;
    }
    auto& [first, last] = placed.seen_by_filters.emplace();
    for (int axis = 0; axis < 3; ++axis) {
        const double ratio = ratios.at(axis);
        const double end = box.start[axis] + box.size[axis];
        const double low =
            resamples ? std::floor((box.start[axis] - 0.5) * ratio - pad) : box.start[axis] - pad;
        const double high = resamples ? std::ceil((end - 0.5) * ratio + pad) : end - 1 + pad;
        first.at(axis) = (std::max(low, 0.0) + 0.5) / ratio - 0.5;
        last.at(axis) =
            (std::min(high, std::ceil(grid.size[axis] * ratio) - 1) + 0.5) / ratio - 0.5;
    }
    first = filters::to_physical(grid)(first);
    last = filters::to_physical(grid)(last);
}

bool itk_covers(Index3 size, const std::array<double, 3>& at) {
    constexpr double edge = 0.5 + 1e-9;
    return filters::covers(size, at) && at[0] < size.x - edge && at[1] < size.y - edge &&
           at[2] < size.z - edge;
}

Volume<double> interpolated_as_pyradiomics(const PlacedCase& subject, std::size_t channel,
                                           const filters::IndexMap& map,
                                           const PreparedCase& working, const Settings& settings,
                                           const InRegion& in_region, const Context& context) {
    const Image& image = subject.channels[channel];
    Preprocess wanted = settings.channels[channel].preprocess;
    if (wanted.interpolation == filters::Interpolation::bspline) {
        wanted.interpolation = filters::Interpolation::mirrored_bspline;
    }
    std::optional<Rescaling> first;
    if (wanted.normalizes_first) {
        first = subject.rescalings.empty() ? first_rescaling(image.values, settings, context)
                                           : subject.rescalings[channel];
    }
    const VoxelType type = first || !wanted.truncate
                               ? VoxelType::float64
                               : image.stored_type.value_or(image.values.type());
    if ((first || wanted.truncate) && type >= VoxelType::float32) {
        wanted.round = wanted.round.value_or(false);
    }
    Volume<double> values =
        interpolated(image, map, working, wanted, first, in_region, context.threads());
    const std::array<double, 2> limits = limits_of(type);
    for (const Mosaic::Part& part :
         map.lossless() ? std::vector<Mosaic::Part>{} : working.mosaic.parts()) {
        for_each_voxel(part.box, [&](Index3 at) {
            double& value = values[at + part.shift()];
            value = channel == 0 && !itk_covers(image.grid.size, map(working.box.start + at))
                        ? 0
                        : std::clamp(value, limits[0], limits[1]);
        });
    }
    return values;
}

Rescaling first_rescaling(const ImageView& image, const Settings& settings,
                          const Context& context) {
    double count = 0;
    const auto sum_of = [&](const auto& term) {
        double sum = count = 0;
        for (const Box& chunk : raster_chunks(image.box(), 1 << 13)) {
            context.check();
            double own = 0;
            for (const Volume<double> part = image.cropped(chunk);
                 const double value : part.values()) {
                own += std::isfinite(value) ? term(value) : 0;
                count += std::isfinite(value) ? 1 : 0;
            }
            sum += own;
        }
        return sum;
    };
    const double total = sum_of(std::identity());
    const double mean = total / count;
    const double squares = sum_of([=](double value) { return (value - mean) * (value - mean); });
    if (!(squares > 0)) {
        throw Error("all its values are equal, so it cannot be normalized; check the image");
    }
    return {.centre = mean,
            .scale = std::sqrt(squares / (count - 1)),
            .most = settings.pyradiomics.remove_outliers.value_or(INFINITY),
            .factor = settings.pyradiomics.normalize_scale};
}

bool keeps_outline(const Settings& settings) {
    return settings.as_pyradiomics() && !settings.pyradiomics.resegment_shape &&
           settings.resegments() && !DescriptorLists(settings).of_shape.empty();
}

Mask kept_outline(const PreparedCase& subject) {
    const Box box = bounding_box(subject.mosaic.unpacked(subject.region));
    Mask outline(subject.box.size);
    copy_box(subject.mosaic.unpacked(subject.outline), box, outline, box.start);
    return outline;
}

windowing::LevelImage pyradiomics_levels(const Volume<double>& values, Index3 start, Mask region,
                                         const windowing::LevelSettings& bins) {
    double low = INFINITY;
    double high = -low;
    for_each_in(region, region.box(), [&](Index3 at, std::int64_t /*index*/) {
        low = lesser(low, values[start + at]);
        high = greater(high, values[start + at]);
    });
    if (!(low <= high)) {
        return {{}, std::move(region), {}};
    }
    const bool by_count = bins.mode == windowing::LevelMode::bin_count;
    const double width = bins.width > 0 ? bins.width : 1;
    const double rest = std::fmod(low, width);
    const double origin =
        by_count ? (low == high ? low - 0.5 : low) : low - (rest < 0 ? rest + width : rest);
    const double step =
        by_count ? (low == high ? 1 : high - low) / bins.count : (origin + width) - origin;
    if (!((high - origin) / step <= windowing::max_level_span)) {
        throw Error(
            fmt::format("values from {:.4g} to {:.4g} in bins of {:g} are past the limit of 65,536 "
                        "levels; widen the bins",
                        low, high, width));
    }
    const auto level_of = [=, most = by_count ? bins.count : INT32_MAX,
                           per_step = 1 / step](double value) {
        auto bin = static_cast<std::int32_t>((value - origin) * per_step);
        bin += (value >= origin + (bin + 1) * step ? 1 : 0) - (value < origin + bin * step ? 1 : 0);
        return std::clamp(bin + 1, 1, most);
    };
    Volume<std::int32_t> levels(region.size(), windowing::no_level);
    for_each_in(region, region.box(), [&](Index3 at, std::int64_t index) {
        levels.values()[index] = level_of(values[start + at]);
    });
    return {std::move(levels), std::move(region), {},
            level_of(low),     level_of(high),    level_of(high)};
}

}  // namespace chasm::habitat
