#include "habitat/adopt.hpp"

#include <fmt/format.h>

namespace chasm::habitat {
namespace {

/// Where the labels' voxels lie, as seen from the first channel.
Grid grid_of_labels(const Image& labels, const Grid& input, const Context& context) {
    const filters::IndexMap map = map_onto(Image(labels.values, input), labels);
    if (!map.lossless()) {
        context.warn(fmt::format(
            "{}: it is on another grid than the image, and is resampled; check the overlay",
            labels.name));
    }
    return labels.has_geometry ? labels.grid : input;
}

}  // namespace

Labels adopt_labels(const Image& labels, const CaseFeatures& features, std::optional<int> habitats,
                    const Context& context) {
    const FeatureLayout& layout = features.layout();
    const Volume<double> nearest = filters::resample(
        labels.values,
        filters::map_between(layout.grid, grid_of_labels(labels, layout.input_grid, context)),
        layout.picture, filters::Interpolation::nearest, context.threads());
    Overlay overlay = features.overlay();
    Labels result{layout.grid, layout.input_grid, layout.picture, std::move(overlay.region)};
    result.input_region = std::move(overlay.input_region);
    const int most = habitats.value_or(clustering::max_habitats);
    std::int64_t unlabelled = 0;
    for_each_voxel(nearest.box(), [&](Index3 at) {
        const double label = std::isnan(nearest[at]) ? 0 : nearest[at];
        std::uint8_t& own = result.values[at];
        if (own == 0) {
            return;
        }
        const bool is_mark = label == clustering::no_features_label || label == UINT8_MAX;
        if (label != std::floor(label) || label < 0 || (label > most && !is_mark)) {
            throw Error(fmt::format(
                "it has the value {:g}; number the habitats from 1 to {}, with 0 outside them",
                label, most));
        }
        unlabelled += label == 0 ? 1 : 0;
        own = label == 0 ? clustering::no_features_label : static_cast<std::uint8_t>(label);
        result.habitats = std::max(result.habitats, is_mark ? 0 : static_cast<int>(label));
    });
    if (result.habitats == 0) {
        throw Error(
            "it has no habitat in the region; number the habitats from 1, and check that it "
            "belongs to this image");
    }
    if (unlabelled > 0) {
        context.warn(fmt::format(
            "{}: {} voxels of the region are 0, and count as voxels_without_features; if 0 is a "
            "habitat, number them from 1",
            labels.name, unlabelled));
    }
    result.habitats = habitats.value_or(result.habitats);
    for_each_in(result.values, result.values.box(), [&](Index3 at, std::int64_t /*index*/) {
        result.units.push_back(result.values[at] <= result.habitats ? result.values[at] - 1 : -1);
    });
    return result;
}

}  // namespace chasm::habitat
