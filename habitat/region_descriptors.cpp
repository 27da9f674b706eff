#include "habitat/region_descriptors.hpp"

#include <fmt/format.h>

#include <numeric>

#include "clustering/runs.hpp"
#include "habitat/as_pyradiomics.hpp"
#include "habitat/box_walker.hpp"
#include "habitat/features.hpp"
#include "habitat/prepare.hpp"

namespace chasm::habitat {
namespace {

/// Nothing if the channel has none.
std::optional<windowing::LevelImage> stored_levels(const CaseFeatures& features, int channel,
                                                   const Box& box) {
    if (features.read_levels(channel, 0, 1).front() == windowing::no_level) {
        return std::nullopt;
    }
    windowing::LevelImage image{Volume<std::int32_t>(box.size), Mask(box.size), box.start,
                                INT32_MAX, INT32_MIN};
    BoxWalker walker(features.layout().grid.size, box);
    features.for_each_run([&](std::int64_t first, std::span<const std::int64_t> voxels) {
        const std::vector<std::int32_t> levels =
            features.read_levels(channel, first, std::ssize(voxels));
        for (std::size_t row = 0; row < voxels.size(); ++row) {
            image.levels.values()[walker.place_of(voxels[row])] = levels[row];
            image.lowest = std::min(image.lowest, levels[row]);
            image.highest = std::max(image.highest, levels[row]);
        }
    });
    if (std::int64_t{image.highest} - image.lowest > windowing::max_level_span) {
        throw Error("its stored gray levels are damaged; extract its features again");
    }
    image.level_count = std::int64_t{image.highest} - std::min(image.lowest, 1) + 1;
    return image;
}

windowing::LevelSettings bins_of(double width) {
    return {windowing::LevelMode::bin_width, width, 0, true};
}

/// For a channel that the settings do not bin; nothing where its whole values are its levels. A
/// width follows from the unit, never from the values, so that a column means the same in every
/// case.
std::optional<windowing::LevelSettings> suited_bins(const FeatureLayout& layout,
                                                    std::size_t channel, const Channel& wanted) {
    if (has_texture(wanted) && wanted.texture.levels.mode != windowing::LevelMode::full) {
        return std::nullopt;
    }
    if (wanted.preprocess.normalize) {
        return bins_of(wanted.preprocess.by_mean ? 0.025 : 0.1);
    }
    if (const std::vector<double>& widths = layout.usual_bin_widths;
        channel < widths.size() && widths[channel] > 0) {
        return bins_of(widths[channel]);
    }
    if (wanted.bins_by_modality && wanted.modality == Modality::ct) {
        return bins_of(10);
    }
    return wanted.bins_by_modality || !wanted.steps.empty() ? std::optional(usual_bins)
                                                            : std::nullopt;
}

Volume<double> values_over(const Labels& labels, const CaseFeatures& features, int picture,
                           const Channel& wanted) {
    Volume<double> values(labels.box.size);
    std::ranges::copy(features.read_picture(picture, labels.box).values(), values.values().begin());
    if (wanted.preprocess.standardizes_region() && picture < features.layout().channels) {
        normalize(values, with_label(labels.values, 0));
    }
    return values;
}

/// The whole region, or one lesion.
struct Part {
    RegionSummary* summary;
    Box box;
    /// Of a lesion. Another one may reach into its box.
    std::vector<Box> runs = {};

    Volume<std::uint8_t> own_of(const Volume<std::uint8_t>& labels) const {
        Volume<std::uint8_t> own(box.size);
        for (const Box& run : runs.empty() ? std::vector{box} : runs) {
            copy_box(labels, run, own, run.start - box.start);
        }
        return own;
    }
};

/// The whole comes first. An only lesion is left out, since it is the same.
std::vector<Part> parts_of(const Volume<std::uint8_t>& labels, Description& description) {
    std::vector<Part> parts{{&description.whole, bounding_box(labels)}};
    if (description.lesions.size() == 1) {
        return parts;
    }
    const clustering::Runs runs(labels);
    const clustering::Pieces pieces = find_pieces(runs, clustering::Linking::any_label_by_corners);
    std::vector<std::vector<Box>> of_pieces(pieces.voxels.size());
    runs.for_each([&](std::int64_t run, Index3 first) {
        of_pieces[pieces.of_run[run]].push_back({first, {runs[run].end - runs[run].begin, 1, 1}});
    });
    std::vector<std::size_t> order(of_pieces.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(),
                             [&](std::size_t piece) { return pieces.voxels[piece]; });
    for (const std::size_t piece : order) {
        Index3 low = labels.size();
        Index3 end;
        for (const Box& run : of_pieces[piece]) {
            low = -1 * max_each(-1 * low, -1 * run.start);
            end = max_each(end, run.start + run.size);
        }
        parts.push_back({&description.lesions[parts.size() - 1],
                         {low, end - low},
                         std::move(of_pieces[piece])});
    }
    return parts;
}

/// Appends `measure(its voxels)` to the descriptors of a part, and of each of its habitats.
template <class Measure>
void add_to_each(RegionSummary& summary, const Volume<std::uint8_t>& labels,
                 const Measure& measure) {
    for (int habitat = 0; habitat <= std::ssize(summary.habitats); ++habitat) {
        std::ranges::copy(
            measure(with_label(labels, habitat)),
            std::back_inserter(habitat == 0 ? summary.descriptors
                                            : summary.habitats[habitat - 1].descriptors));
    }
}

bool has_maps_of_sizes(const Channel& channel) {
    return std::ranges::any_of(columns_of({.channels = {channel}}), [](const Column& column) {
        const std::string_view name = column.facts().name;
        return name.starts_with("glrlm") || name.starts_with("glszm") || name.starts_with("gldm");
    });
}

/// One image's preprocessed values and levels over the labels' box.
struct ChannelImage {
    ChannelImage(const Labels& labels, const CaseFeatures& features, const DescribedImage& image,
                 const Settings& settings, std::span<const RegionFeature> measured,
                 const Context& context)
        : values(values_over(labels, features, image.picture, settings.channels[image.channel])) {
        const Channel& wanted = settings.channels[image.channel];
        const Mask region = with_label(labels.values, 0);
        if (std::ranges::none_of(measured, &RegionFeature::takes_levels)) {
            return;
        }
        const std::string name = wanted.name.empty() ? "the image" : "channel " + wanted.name;
        const std::string key = image.filter != nullptr
                                    ? "the bin_width of the filter " + image.filter->name
                                    : key_in(wanted, "descriptor_bin_width");
        const std::optional<windowing::LevelSettings> bins =
            descriptor_bins(features.layout(), image, settings);
        if (bins && settings.as_pyradiomics()) {
            bins_of_each = bins;
            return;
        }
        if (auto stored =
                bins ? std::nullopt : stored_levels(features, image.picture, labels.box)) {
            levels = std::move(*stored);
            levels.start = {};
            levels.region = region;
            if (has_maps_of_sizes(wanted)) {
                // They have had the same warnings.
                return;
            }
        } else {
            windowing::LevelSettings own = bins.value_or(windowing::LevelSettings{});
            own.may_round = true;
            own.key = key;
            levels = assign_levels(values, region, own, {});
        }
        if (levels.rounded) {
            levels = {};
            context.warn(
                fmt::format("{} has no whole gray levels, so its descriptors that need them are "
                            "left empty; set {}",
                            name, key));
        } else if (image.filter == nullptr) {
            warn_about_levels(levels, wanted.texture.region_on(labels.grid).plane, measured, name,
                              key, context);
        }
    }

    /// For a part's box, without a region.
    windowing::LevelImage levels_in(const Box& box) const {
        return {levels.levels.values().empty()
                    ? Volume<std::int32_t>()
                    : levels.levels.cropped({box.start - levels.start, box.size}),
                {},
                {},
                levels.lowest,
                levels.highest,
                levels.level_count};
    }

    Volume<double> values;
    windowing::LevelImage levels;
    /// Where each region is binned by itself, in place of `levels`.
    std::optional<windowing::LevelSettings> bins_of_each;
};

}  // namespace

std::optional<windowing::LevelSettings> descriptor_bins(const FeatureLayout& layout,
                                                        const DescribedImage& image,
                                                        const Settings& settings) {
    const Channel& wanted = settings.channels[image.channel];
    if (image.filter != nullptr || wanted.descriptor_bin_width) {
        return image.filter != nullptr ? image.filter->bins
                                       : bins_of(wanted.descriptor_bin_width.value_or(1));
    }
    const auto suited = suited_bins(layout, image.channel, wanted);
    return suited || !settings.as_pyradiomics() ? suited : wanted.texture.levels;
}

Mask with_label(const Volume<std::uint8_t>& labels, int habitat) {
    Mask region(labels.size());
    std::ranges::transform(labels.values(), region.values().begin(),
                           [own = static_cast<std::uint8_t>(habitat)](std::uint8_t label) {
                               return own == 0 ? label != 0 : label == own;
                           });
    return region;
}

haralick::Aggregation aggregation_for(const Channel& channel, const Settings& settings) {
    using enum haralick::Aggregation;
    return settings.region_aggregation.value_or(
        channel.texture.shape == windowing::WindowShape::cube ? merged_3d : merged_25d);
}

void add_region_features(const Labels& labels, const CaseFeatures& features, int channel,
                         const Settings& settings, const Context& context, RegionSummary& whole) {
    const Channel& wanted = settings.channels[channel];
    std::optional<windowing::LevelImage> image = stored_levels(features, channel, labels.box);
    Box box{{}, labels.box.size};
    if (auto bins = suited_bins(features.layout(), channel, wanted); bins && has_texture(wanted)) {
        const std::string key = key_in(wanted, "haralick.levels");
        bins->key = key;
        image = windowing::assign_levels(values_over(labels, features, channel, wanted),
                                         with_label(labels.values, 0), *bins, {});
        box = {image->start, image->levels.size()};
    }
    const Volume<std::uint8_t> own_labels = labels.values.cropped(box);
    for (int habitat = 0; habitat <= labels.habitats; ++habitat) {
        context.check();
        auto& values =
            (habitat == 0 ? whole.region_features : whole.habitats[habitat - 1].region_features)
                .emplace_back();
        if (image) {
            image->region = with_label(own_labels, habitat);
            values = haralick::region_features(
                *image, wanted.texture.region_on(labels.grid), aggregation_for(wanted, settings),
                context.execution,
                {context.least_room() / 2, [&](double /*share*/) { context.check(); }});
        } else if (has_texture(wanted)) {
            values.emplace().fill(NAN);
        }
    }
}

void add_descriptors(const Labels& labels, const Volume<std::uint8_t>& unmoved,
                     const CaseFeatures& features, const Settings& settings, const Context& context,
                     Description& description) {
    const std::vector<Part> parts = parts_of(labels.values, description);
    const std::array<double, 3>& spacing = labels.grid.spacing;
    const auto [of_shape, of_images] = DescriptorLists(settings);
    for (const Part& part : of_shape.empty() ? std::span<const Part>() : parts) {
        add_to_each(*part.summary, part.runs.empty() ? unmoved : part.own_of(labels.values),
                    [&, &wanted = of_shape](const Mask& outline) {
                        return measure_region({{}, {}, {}, {}}, outline, spacing, wanted, {}, {},
                                              context);
                    });
    }
    for (const DescribedImage& own :
         of_images.empty() ? std::vector<DescribedImage>{} : described_images(settings)) {
        const Channel& wanted = settings.channels[own.channel];
        // The values, the levels with a part's copy of them, and three masks.
        const std::int64_t held = 19 * voxel_count(labels.box.size);
        context.require_memory(held, "measuring the descriptors", "ask for the shape's alone");
        Context rest = context;
        rest.memory_bytes = context.least_room() - held;
        const ChannelImage image(labels, features, own, settings, of_images, context);
        for (const Part& part : parts) {
            windowing::LevelImage levels = image.levels_in(part.box);
            add_to_each(
                *part.summary, part.own_of(labels.values), [&, &measured = of_images](Mask region) {
                    if (image.bins_of_each) {
                        levels = pyradiomics_levels(image.values, part.box.start, std::move(region),
                                                    *image.bins_of_each);
                    } else {
                        levels.region = std::move(region);
                    }
                    return measure_region({levels.region, levels, image.values, part.box.start,
                                           voxel_volume(labels.grid), wanted.texture.energy_shift},
                                          {}, spacing, measured,
                                          wanted.texture.region_on(labels.grid),
                                          aggregation_for(wanted, settings), rest);
                });
        }
    }
    if (description.lesions.size() == 1) {
        RegionSummary& only = description.lesions.front();
        only.descriptors = description.whole.descriptors;
        for (std::size_t habitat = 0; habitat < only.habitats.size(); ++habitat) {
            only.habitats[habitat].descriptors = description.whole.habitats[habitat].descriptors;
        }
    }
}

}  // namespace chasm::habitat
