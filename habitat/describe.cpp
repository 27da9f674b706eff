#include "habitat/describe.hpp"

#include "clustering/runs.hpp"
#include "core/morphology.hpp"
#include "habitat/as_pyradiomics.hpp"
#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "habitat/packed_features.hpp"
#include "habitat/region_descriptors.hpp"
#include "habitat/rings.hpp"

namespace chasm::habitat {
namespace {

RegionSummary summary_of(const clustering::Descriptors& descriptors) {
    const bool labelled = descriptors.voxels() > 0;
    RegionSummary summary{descriptors.voxels(),
                          descriptors.without_features,
                          descriptors.in_small_pieces,
                          labelled ? descriptors.share_entropy() : NAN,
                          labelled ? descriptors.ith_score() : NAN,
                          descriptors.faces};
    for (const clustering::HabitatDescriptors& habitat : descriptors.habitats) {
        summary.habitats.push_back(
            habitat.voxels > 0
                ? HabitatSummary{habitat.voxels, habitat.pieces, habitat.mean, habitat.deviation}
                : HabitatSummary{});
    }
    return summary;
}

void require_room_for_lesions(const Labels& labels, const Settings& settings,
                              const Context& context) {
    // Its descriptors, their summary, and that as text.
    const std::int64_t each = 700 + 300 * labels.habitats +
                              50 * (labels.habitats + 1) * std::ssize(described_images(settings)) *
                                  std::ssize(region_features_named(settings.descriptors));
    if (voxel_count(labels.box.size) / 2 * each > context.least_room()) {
        const auto lesions = std::ssize(
            find_pieces(clustering::Runs(labels.values), clustering::Linking::any_label_by_corners)
                .voxels);
        context.require_memory(lesions * each, "describing " + std::to_string(lesions) + " lesions",
                               "remove the specks from the mask");
    }
}

std::vector<std::int64_t> rim_voxels(const Labels& labelled, Index3 reach) {
    const std::span<const std::uint8_t> labels = labelled.values.values();
    Mask outside(labelled.box.size);
    std::ranges::transform(labels, outside.values().begin(),
                           [](std::uint8_t label) { return label == 0; });
    const Mask rim = dilated(std::move(outside), reach);
    std::vector<std::int64_t> counts(256);
    for (std::size_t at = 0; at < labels.size(); ++at) {
        if (rim.values()[at] != 0) {
            ++counts[labels[at]];
        }
    }
    return {counts.begin() + 1, counts.begin() + 1 + labelled.habitats};
}

/// How far apart lesions must stay, so that moving them together changes no figure.
Index3 lesion_margin(const Settings& settings, const Grid& grid) {
    // Which directions runs have depends on whole lines.
    if (std::ranges::any_of(
            region_features_named(settings.descriptors),
            [](const RegionFeature& own) { return own.is_of(texture::Group::runs); })) {
        return grid.size;
    }
    Index3 margin{1, 1, 1};
    for (const Channel& channel : settings.channels) {
        const haralick::RegionSettings region = channel.texture.region_on(grid);
        // A mosaic keeps only the slices across z.
        if (aggregation_for(channel, settings) <= haralick::Aggregation::slice_merged_2d &&
            region.plane != windowing::WindowShape::xy) {
            return grid.size;
        }
        const int side = channel.texture.widest_on(grid).side;
        margin = max_each(margin, {side / 2, side / 2, side / 2});
    }
    return margin;
}

Description describe_packed(const Labels& labels, const Volume<std::uint8_t>& unmoved,
                            const CaseFeatures& features, const Settings& settings,
                            const Context& context) {
    const FeatureLayout& layout = features.layout();
    const auto is_known = [&](int label) {
        return label <= labels.habitats || label >= clustering::no_features_label;
    };
    if (labels.habitats < 1 || labels.habitats > clustering::max_habitats ||
        !std::ranges::all_of(labels.values.values(), is_known)) {
        throw UsageError("a label is above the number of habitats, which must be from 1 to 250");
    }
    context.check();
    require_room_for_lesions(labels, settings, context);
    const clustering::CaseDescriptors descriptors = clustering::describe(
        labels.values, features.read_picture(0, labels.box), labels.habitats, layout.grid.size);
    const Channel& textured = first_textured(settings);
    const Index3 reach =
        has_texture(textured) ? textured.texture.widest_on(layout.grid).reach() : Index3{};
    Description description{layout.grid.spacing,
                            summary_of(descriptors.whole),
                            {},
                            rim_voxels(labels, reach),
                            labels.quantization_error};
    std::ranges::transform(descriptors.lesions, std::back_inserter(description.lesions),
                           summary_of);
    description.lesion_count = std::ssize(description.lesions);
    for (int channel = 0; channel < layout.channels && settings.region_features; ++channel) {
        add_region_features(labels, features, channel, settings, context, description.whole);
    }
    if (!settings.descriptors.empty()) {
        add_descriptors(labels, unmoved, features, settings, context, description);
    }
    return description;
}

/// Gives the whole region, and an only lesion, the shape of the outline that the features keep.
void describe_outline(const CaseFeatures& features, const Settings& settings,
                      const Context& context, Description& description) {
    const FeatureLayout& layout = features.layout();
    const Volume<float> kept =
        features.read_picture(layout.channels + layout.further_pictures - 1, layout.picture);
    const std::vector<double> shape =
        measure_region({{}, {}, {}, {}}, ImageView(kept).region_in(kept.box()), layout.grid.spacing,
                       DescriptorLists(settings).of_shape, {}, {}, context);
    std::ranges::copy(shape, description.whole.descriptors.begin());
    if (description.lesions.size() == 1) {
        std::ranges::copy(shape, description.lesions.front().descriptors.begin());
    }
}

}  // namespace

DescriptorLists::DescriptorLists(const Settings& settings) {
    for (const RegionFeature& feature :
         region_features_named(settings.descriptors, settings.conventions)) {
        (feature.is_of(texture::Group::shape) ? of_shape : of_images).push_back(feature);
    }
}

void add_values_and_arrangement(const Volume<std::uint8_t>& labels, const CaseFeatures& features,
                                const Settings& settings, Description& description) {
    const FeatureLayout& layout = features.layout();
    const auto habitats = static_cast<int>(description.whole.habitats.size());
    description.values = channel_values(labels, habitats, features);
    description.arrangement = arrangement_of(labels, habitats, layout.grid, settings.resegments());
    description.lost_share = layout.lost_share;
    description.has_spacing = layout.has_spacing;
}

Description describe(const Labels& labels, const CaseFeatures& features, const Settings& settings,
                     const Context& context) {
    const FeatureLayout& layout = features.layout();
    if (labels.box != layout.picture || labels.values.size() != labels.box.size ||
        layout.channels != std::ssize(settings.channels) ||
        layout.further_pictures < further_pictures(settings)) {
        throw Error("the labels, the features and the settings are not of one case and study");
    }
    const PackedFeatures packed(features, lesion_margin(settings, layout.grid));
    Description description =
        packed.mosaic().moves()
            ? describe_packed({labels.grid,
                               labels.input_grid,
                               packed.layout().picture,
                               packed.mosaic().packed(labels.values),
                               labels.habitats,
                               {},
                               labels.quantization_error},
                              labels.values, packed, settings, context)
            : describe_packed(labels, labels.values, features, settings, context);
    if (keeps_outline(settings)) {
        describe_outline(features, settings, context, description);
    }
    if (!settings.rings_mm.empty()) {
        description.whole.rings = describe_rings(labels, features, settings,
                                                 lesion_margin(settings, layout.grid), context);
    }
    add_values_and_arrangement(labels.values, features, settings, description);
    for (const TimeCourse& course : features.read_courses()) {
        description.curves.push_back(
            curves_of(course, labels.values, labels.habitats, labels.box, layout.grid.size));
    }
    return description;
}

}  // namespace chasm::habitat
