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

}  // namespace

PyRadiomicsFeatures::PyRadiomicsFeatures(Translation translation,
                                         const std::vector<Override>& overrides)
    : translation_(std::move(translation)) {
    require_only(overrides,
                 {"accept", "label", "encoding", "backend", "threads", "device", "memory_mb",
                  "preprocess.suv"},
                 "beside a PyRadiomics parameter file");
    config_ = settings_from(resolve(translation_.config, overrides), {});
    config_.method.surroundings = false;
    require_one_device(config_);
    habitat::DescriptorLists lists(config_.method);
    for (std::vector<habitat::RegionFeature>* features : {&lists.of_shape, &lists.of_images}) {
        std::ranges::sort(*features, {}, pyradiomics_name);
    }
    of_shape_ = std::move(lists.of_shape);
    of_images_ = std::move(lists.of_images);
    for (const habitat::RegionFeature& feature : of_shape_) {
        names_.push_back("original_" + pyradiomics_name(feature));
    }
    for (const std::string& image : translation_.images) {
        for (const habitat::RegionFeature& feature :
             std::span(of_images_).first(image.empty() ? 0 : of_images_.size())) {
            names_.push_back(image + "_" + pyradiomics_name(feature));
        }
    }
}

std::vector<double> PyRadiomicsFeatures::measure(CaseImages&& images,
                                                 const habitat::Context& context) const {
    const habitat::Settings& settings = config_.method;
    const habitat::Channel& channel = settings.channels.front();
    const habitat::PreparedCase subject =
        habitat::prepare(owning(std::move(images)), settings, context);
    const Mask whole = subject.mosaic.unpacked(subject.region);
    const Box box = bounding_box(whole);
    const Mask region = whole.cropped(box);
    require_size(region, translation_);
    const std::array<double, 3>& spacing = subject.grid.spacing;
    std::vector<double> all =
        measure_region({{}, {}, {}, {}}, keeps_outline(settings) ? kept_outline(subject) : region,
                       spacing, of_shape_, {}, {}, context);
    for (std::size_t place = 0; const habitat::DescribedImage& image : described_images(settings)) {
        if (translation_.images.at(place++).empty() || of_images_.empty()) {
            continue;
        }
        context.require_memory(15 * voxel_count(box.size), "measuring the region",
                               "give it a smaller mask");
        const Volume<double> values = described_values(subject, image, box, settings, context);
        windowing::LevelImage levels{{}, region, {}};
        if (std::ranges::any_of(of_images_, &habitat::RegionFeature::takes_levels)) {
            levels = habitat::pyradiomics_levels(
                values, {}, region,
                image.filter != nullptr ? image.filter->bins : channel.texture.levels);
        }
        if (image.filter == nullptr && levels.highest > 0 && levels.highest - levels.lowest < 2) {
            context.warn(
                "its bins leave under 3 gray levels in the region, so its texture features tell "
                "little; lower binWidth");
        }
        std::ranges::copy(
            measure_region({levels.region,
                            levels,
                            values,
                            {},
                            voxel_volume(subject.grid),
                            channel.texture.energy_shift},
                           {}, spacing, of_images_, channel.texture.region_on(subject.grid),
                           aggregation_for(channel, settings), context),
            std::back_inserter(all));
    }
    return all;
}

}  // namespace chasm::pipeline
