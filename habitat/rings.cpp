#include "habitat/rings.hpp"

#include <fmt/format.h>

#include "core/distances.hpp"
#include "core/mosaic.hpp"
#include "habitat/arrangement.hpp"
#include "habitat/as_pyradiomics.hpp"
#include "habitat/features.hpp"
#include "habitat/prepare.hpp"
#include "habitat/region_descriptors.hpp"

namespace chasm::habitat {
namespace {

/// Spacings are often stored in single precision.
constexpr double ring_allowance = 1 + 1e-6;

/// An image of one slice has its rings in that.
Index3 ring_reach(const Grid& grid, double widest) {
    const auto along = [&](int axis) {
        return grid.size[axis] == 1 ? 0
                                    : static_cast<int>(std::min(
                                          ring_allowance * widest / grid.spacing.at(axis), 1e5));
    };
    return {along(0), along(1), along(2)};
}

/// A box of some values, with `outside` where they have none. `read` takes boxes within `own`.
template <class T, class Read>
Volume<T> padded(const Box& box, const Box& own, T outside, const Read& read) {
    const Box shared = clipped({own.start - box.start, own.size}, box.size);
    Volume<T> values(box.size, outside);
    copy_box(read(Box{box.start + shared.start, shared.size}), {{}, shared.size}, values,
             shared.start);
    return values;
}

/// The stored levels end with the region, so a ring is binned as a region of its own.
windowing::LevelImage levels_of_ring(const Volume<double>& values, const Mask& ring,
                                     const Channel& wanted,
                                     const std::optional<windowing::LevelSettings>& bins,
                                     const Settings& settings) {
    if (bins && settings.as_pyradiomics()) {
        return pyradiomics_levels(values, {}, ring, *bins);
    }
    Texture texture =
        bins ? Texture{.levels = *bins} : (has_texture(wanted) ? wanted.texture : Texture{});
    texture.levels.may_round = true;
    const windowing::LevelImage levels = levels_for(values, ring, texture, {}, {});
    return levels.rounded ? windowing::LevelImage{} : levels;
}

void add_image(const Volume<float>& picture, const Mask& region, const Mask& ring,
               const FeatureLayout& layout, const DescribedImage& image, const Settings& settings,
               const Context& context, RingSummary& summary) {
    const Channel& wanted = settings.channels[image.channel];
    const Grid& grid = layout.grid;
    std::vector<float> inside;
    for_each_in(ring, ring.box(),
                [&](Index3 /*place*/, std::int64_t at) { inside.push_back(picture.values()[at]); });
    if (image.filter == nullptr) {
        summary.values.push_back(summarize_values(inside));
    }
    const std::vector<RegionFeature> measured = DescriptorLists(settings).of_images;
    if (inside.empty() || measured.empty()) {
        summary.descriptors.resize(summary.descriptors.size() + measured.size(), NAN);
        return;
    }
    Volume<double> values(picture.size());
    std::ranges::copy(picture.values(), values.values().begin());
    if (wanted.preprocess.standardizes_region() && image.filter == nullptr) {
        normalize(values, region);
    }
    const windowing::LevelImage levels =
        std::ranges::any_of(measured, &RegionFeature::takes_levels)
            ? levels_of_ring(values, ring, wanted, descriptor_bins(layout, image, settings),
                             settings)
            : windowing::LevelImage{};
    std::ranges::copy(
        measure_region({levels.region.values().empty() ? ring : levels.region, levels, values,
                        levels.start, voxel_volume(grid), wanted.texture.energy_shift},
                       {}, grid.spacing, measured, wanted.texture.region_on(grid),
                       aggregation_for(wanted, settings), context),
        std::back_inserter(summary.descriptors));
}

}  // namespace

std::vector<RingSummary> describe_rings(const Labels& labels, const CaseFeatures& features,
                                        const Settings& settings, Index3 lesion_margin,
                                        const Context& context) {
    const double widest = std::ranges::max(settings.rings_mm);
    const Index3 reach = ring_reach(labels.grid, widest);
    const Box occupied = bounding_box(labels.values);
    // It may reach beyond the grid.
    const Box whole = grown({labels.box.start + occupied.start, occupied.size}, reach);
    const Box within = clipped(whole, labels.grid.size);
    if (const Box inner{within.start - labels.box.start, within.size};
        clipped(inner, labels.box.size) != inner) {
        throw Error(
            fmt::format("a ring of {:g} mm reaches past the 64 voxels that its features keep "
                        "around the region; "
                        "lower rings_mm, or raise preprocess.resample_mm",
                        widest));
    }
    RegionRuns runs;
    for_each_in(labels.values, occupied, [&](Index3 at, std::int64_t /*index*/) {
        runs.add(labels.box.start + at - whole.start);
    });
    const Mosaic mosaic(whole.size, std::move(runs),
                        max_each(reach + Index3{1, 1, 1}, lesion_margin));
    context.require_memory(26 * voxel_count(mosaic.size()), "measuring the rings",
                           "lower rings_mm");
    const Mask region = mosaic.filled([&](const Box& part) {
        return padded<std::uint8_t>(
            {whole.start + part.start, part.size}, within, 0, [&](const Box& box) {
                return with_label(labels.values.cropped({box.start - labels.box.start, box.size}),
                                  0);
            });
    });
    const auto picture_of = [&](int channel) {
        return mosaic.filled([&](const Box& part) {
            return padded({whole.start + part.start, part.size}, within, NAN,
                          [&](const Box& box) { return features.read_picture(channel, box); });
        });
    };
    const Volume<float> all_squares = squared_distances(
        settings.resegments() ? with_holes_marked(region) : region, labels.grid.spacing, false);
    Volume<float> squares = all_squares;
    Volume<float> covered = squares;
    for (int channel = 0; channel < std::ssize(settings.channels); ++channel) {
        const Preprocess& wanted = settings.channels[channel].preprocess;
        // The picture of a rescaled channel has NaN for what lay outside its range.
        const auto [low, high] = wanted.rescales() ? Preprocess{}.range : wanted.range;
        const Volume<float> picture = picture_of(channel);
        for (std::size_t at = 0; at < picture.values().size(); ++at) {
            if (const float value = picture.values()[at]; !std::isfinite(value) ||
                                                          value < static_cast<float>(low) ||
                                                          value > static_cast<float>(high)) {
                squares.values()[at] = INFINITY;
                if (std::isnan(value) &&
                    !(wanted.rescales() && wanted.range != Preprocess{}.range)) {
                    covered.values()[at] = INFINITY;
                }
            }
        }
    }
    for (const Mosaic::Part& part : mosaic.parts()) {
        for_each_voxel(part.box, [&](Index3 at) {
            if (!is_inside(whole.start + at, labels.grid.size)) {
                covered[at + part.shift()] = INFINITY;
            }
        });
    }
    std::vector<RingSummary> rings;
    for (const double mm : settings.rings_mm) {
        context.check();
        Mask ring(mosaic.size());
        const auto is_within = [most = ring_allowance * mm](float square) {
            return square > 0 && square <= most * most;
        };
        std::ranges::transform(squares.values(), ring.values().begin(), is_within);
        RingSummary& summary = rings.emplace_back();
        summary.voxels = count_region(ring, ring.box());
        if (const std::int64_t all = std::ranges::count_if(all_squares.values(), is_within);
            all > 0) {
            summary.covered_share =
                static_cast<double>(std::ranges::count_if(covered.values(), is_within)) /
                static_cast<double>(all);
        }
        if (const auto of_shape = DescriptorLists(settings).of_shape; !of_shape.empty()) {
            summary.descriptors =
                measure_region({{}, {}, {}, {}}, mosaic.moves() ? mosaic.unpacked(ring) : ring,
                               labels.grid.spacing, of_shape, {}, {}, context);
        }
        for (const DescribedImage& image : described_images(settings)) {
            add_image(picture_of(image.picture), region, ring, features.layout(), image, settings,
                      context, summary);
        }
    }
    return rings;
}

}  // namespace chasm::habitat
