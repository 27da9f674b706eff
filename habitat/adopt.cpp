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

/// Of the nearest voxel around a position that has one, and else 0.
double label_near(const Image& labels, const std::array<double, 3>& place) {
    const auto below = [&](int axis) { return static_cast<int>(std::floor(place.at(axis))); };
    const Box around = clipped({{below(0), below(1), below(2)}, {2, 2, 2}}, labels.values.size());
    const Volume<double> values =
        filters::resample(labels.values, {}, around, filters::Interpolation::nearest, 1);
    std::pair<double, double> best{INFINITY, 0};
    for_each_voxel(values.box(), [&](Index3 at) {
        double square = 0;
        for (int axis = 0; axis < 3; ++axis) {
            const double apart = around.start[axis] + at[axis] - place.at(axis);
            square += apart * apart;
        }
        best = values[at] > 0 ? std::min(best, {square, values[at]}) : best;
    });
    return best.second;
}

}  // namespace

Labels adopt_labels(const Image& labels, const CaseFeatures& features, std::optional<int> habitats,
                    const Context& context, const Doubts& accepted) {
    const FeatureLayout& layout = features.layout();
    const filters::IndexMap map =
        filters::map_between(layout.grid, grid_of_labels(labels, layout.input_grid, context));
    const Volume<double> nearest = filters::resample(
        labels.values, map, layout.picture, filters::Interpolation::nearest, context.threads());
    Overlay overlay = features.overlay();
    Labels result{layout.grid, layout.input_grid, layout.picture, std::move(overlay.region)};
    result.input_region = std::move(overlay.input_region);
    const int most = habitats.value_or(clustering::max_habitats);
    std::int64_t unlabelled = 0;
    std::int64_t marked = 0;
    std::int64_t outside = 0;
    for_each_voxel(nearest.box(), [&](Index3 at) {
        double label = std::isnan(nearest[at]) ? 0 : nearest[at];
        std::uint8_t& own = result.values[at];
        if (own == 0) {
            outside += label > 0 ? 1 : 0;
            return;
        }
        // An interpolated region reaches a little past the nearest labels.
        if (label == 0 && !map.lossless()) {
            label = label_near(labels, map(layout.picture.start + at));
        }
        const bool is_mark = label == clustering::no_features_label || label == UINT8_MAX;
        if (label != std::floor(label) || label < 0 || (label > most && !is_mark)) {
            throw Error(
                fmt::format("it has the value {:g}; number the habitats 1, 2, 3 and so on{}, with "
                            "0 outside them",
                            label, label > most ? fmt::format(" up to {}", most) : ""));
        }
        marked += is_mark ? 1 : 0;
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
        const std::string text = fmt::format(
            "{} voxels of the region are 0, and count as voxels_without_features; if 0 is a "
            "habitat, number them from 1, or mark the outside with -1",
            unlabelled);
        context.warn(labels.name + ": " +
                     (100 * unlabelled > layout.voxels
                          ? warning_if_accepted(Doubt::unlabelled_voxels, accepted, text)
                          : text));
    }
    if (marked > 0) {
        context.warn(
            fmt::format("{}: {} voxels have 254 or 255, which mark voxels without a habitat; if "
                        "that is one, number them from 1",
                        labels.name, marked));
    }
    // Fewer come from resampling, or from dropping outliers.
    if (outside > layout.voxels / 10) {
        context.warn(fmt::format(
            "{}: {} labelled voxels lie outside the region, and are left out; check the mask",
            labels.name, outside));
    }
    result.habitats = habitats.value_or(result.habitats);
    for_each_in(result.values, result.values.box(), [&](Index3 at, std::int64_t /*index*/) {
        result.units.push_back(result.values[at] <= result.habitats ? result.values[at] - 1 : -1);
    });
    return result;
}

}  // namespace chasm::habitat
