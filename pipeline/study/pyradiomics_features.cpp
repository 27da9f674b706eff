#include "pipeline/study/pyradiomics_features.hpp"

#include <fmt/format.h>

#include "habitat/as_pyradiomics.hpp"
#include "habitat/region_descriptors.hpp"

namespace chasm::pipeline {
namespace {

void require_size(const Mask& region, const Translation& wanted) {
    const Index3 size = region.size();
    if (const int dimensions = (size.x > 1 ? 1 : 0) + (size.y > 1 ? 1 : 0) + (size.z > 1 ? 1 : 0);
        dimensions < wanted.least_dimensions) {
        throw Error(
            fmt::format("its region extends in {} dimensions, and minimumROIDimensions is {}; "
                        "check the mask, or lower that",
                        dimensions, wanted.least_dimensions));
    }
    if (const std::int64_t voxels = count_region(region, region.box());
        voxels <= wanted.too_few_voxels) {
        throw Error(fmt::format(
            "its region has {} voxels, and minimumROISize is {}; check the mask, or lower that",
            voxels, wanted.too_few_voxels));
    }
}

/// PyRadiomics gives no LoG of an image that is hardly wider than its deviation.
bool is_passed_over(const filters::ImageFilter& filter, const habitat::PreparedCase& subject,
                    int axes) {
    bool is_narrow = false;
    for (int axis = 0; axis < axes; ++axis) {
        is_narrow =
            is_narrow ||
            subject.seen_by_filters.size[axis] <
                std::max(std::ceil(filter.sigma_mm / subject.grid.spacing.at(axis)) + 1, 4.0);
    }
    return filter.type == filters::FilterType::log && is_narrow;
}

PyRadiomicsFeatures::Values measure_case(const habitat::PreparedCase& subject,
                                         const Translation& translation,
                                         const habitat::Settings& settings, int axes,
                                         const habitat::Context& context) {
    const habitat::Channel& channel = settings.channels.front();
    const Mask whole = subject.mosaic.unpacked(subject.region);
    const Box box = bounding_box(whole);
    const Mask region = whole.cropped(box);
    require_size(region, translation);
    habitat::DescriptorLists lists(settings);
    PyRadiomicsFeatures::Values all;
    const auto add = [&](const std::string& image,
                         const std::vector<habitat::RegionFeature>& features,
                         const std::vector<double>& values) {
        for (std::size_t at = 0; at < values.size(); ++at) {
            all.emplace_back(image + "_" + pyradiomics_name(features[at]), values[at]);
        }
        std::sort(all.end() - std::ssize(values), all.end());
    };
    const haralick::RegionSettings matrices = channel.texture.region_on(subject.grid);
    if (axes == 2 && matrices.plane != windowing::WindowShape::xy && !lists.of_images.empty()) {
        context.warn(
            "the image has only two axes, so force2D leaves its texture one direction, as in "
            "PyRadiomics; remove it for all four");
    }
    if (axes == 3 && box.size[2 - static_cast<int>(matrices.plane)] > 1) {
        std::erase_if(lists.of_shape,
                      [](const auto& own) { return own.name.starts_with("shape2d"); });
    }
    const std::array<double, 3>& spacing = subject.grid.spacing;
    add("original", lists.of_shape,
        measure_region({{}, {}, {}, {}}, keeps_outline(settings) ? kept_outline(subject) : region,
                       spacing, lists.of_shape, {}, {}, context));
    for (std::size_t place = 0; const habitat::DescribedImage& image : described_images(settings)) {
        const std::string& name = translation.images.at(place++);
        if (name.empty() || lists.of_images.empty()) {
            continue;
        }
        if (image.filter != nullptr && is_passed_over(image.filter->filter, subject, axes)) {
            context.warn("the image is too small for " + name +
                         ", which is left out, as in PyRadiomics");
            continue;
        }
        context.require_memory(15 * voxel_count(box.size), "measuring the region",
                               "give it a smaller mask");
        const Volume<double> values = described_values(subject, image, box, settings, context);
        windowing::LevelImage levels{{}, region, {}};
        if (std::ranges::any_of(lists.of_images, &habitat::RegionFeature::takes_levels)) {
            levels = habitat::pyradiomics_levels(
                values, {}, region,
                image.filter != nullptr ? image.filter->bins : channel.texture.levels);
        }
        if (image.filter == nullptr && levels.highest > 0 && levels.highest - levels.lowest < 2) {
            context.warn(
                "its bins leave under 3 gray levels in the region, so its texture features tell "
                "little; lower binWidth");
        }
        add(name, lists.of_images,
            measure_region({levels.region,
                            levels,
                            values,
                            {},
                            voxel_volume(subject.grid),
                            channel.texture.energy_shift},
                           {}, spacing, lists.of_images, matrices,
                           aggregation_for(channel, settings), context));
    }
    return all;
}

}  // namespace

PyRadiomicsFeatures::PyRadiomicsFeatures(std::string yaml, std::string name,
                                         std::vector<Override> overrides)
    : yaml_(std::move(yaml)),
      name_(std::move(name)),
      overrides_(std::move(overrides)),
      translation_(translated(Purpose::volume)),
      config_(config_of(translation_)) {}

Translation PyRadiomicsFeatures::translated(Purpose purpose) const {
    return in_context(name_, [&] { return translate_pyradiomics(yaml_, purpose); });
}

Config PyRadiomicsFeatures::config_of(const Translation& translation) const {
    require_only(overrides_,
                 {"accept", "label", "encoding", "backend", "threads", "device", "memory_mb",
                  "preprocess.suv"},
                 "beside a PyRadiomics parameter file");
    Config config = settings_from(resolve(translation.config, overrides_), {});
    config.method.surroundings = false;
    require_one_device(config);
    return config;
}

PyRadiomicsFeatures::Values PyRadiomicsFeatures::measure(CaseImages&& images,
                                                         const habitat::Context& context) const {
    const auto with = [&](const Translation& translation, const habitat::Settings& settings,
                          int axes) {
        return measure_case(habitat::prepare(owning(std::move(images)), settings, context),
                            translation, settings, axes, context);
    };
    if (const ImageFile& file = images.channels.front();
        file.grid.size.z == 1 && !file.notes.is_volume) {
        const Translation picture = translated(Purpose::picture);
        return with(picture, config_of(picture).method, 2);
    }
    return with(translation_, config_.method, 3);
}

}  // namespace chasm::pipeline
