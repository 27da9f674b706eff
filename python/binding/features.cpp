#include "habitat/extract.hpp"
#include "habitat/filtered.hpp"
#include "io/text.hpp"
#include "pipeline/config/filter_keys.hpp"
#include "pipeline/study/pyradiomics_features.hpp"
#include "pipeline/study/region_features.hpp"
#include "python/binding/arrays.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/results.hpp"
#include "python/binding/settings.hpp"

namespace chasm::python {
namespace {

nb::dict feature_maps(const std::string& text, nb::handle caller) {
    Given given(text);
    // One image has no other to share a grid with.
    if (Json& steps = given.keys["preprocess"]; steps.is_null() || steps.is_object()) {
        steps.emplace("resample_mm", nullptr);
    }
    pipeline::Config config = given.config(pipeline::Stage::features, "on feature maps");
    Call call(caller, config);
    settled(config, call);
    return maps_of(without_gil([&] {
        call.progress("features", 0);
        return habitat::extract(
            habitat::prepare(owning(load_case(config, config.cohort.cases.front(), call.context())),
                             config.method, call.context()),
            config.method, call.context());
    }));
}

pipeline::Config with_one_image(pipeline::Config config, const Given& given) {
    config.cohort = given.cohort();
    take_study_fields(config, config.cohort.cases.front());
    if (!config.cohort.cases.front().images.front().channel.empty()) {
        throw UsageError("this takes one image; ask for each channel alone");
    }
    return config;
}

nb::object region_features(const std::string& text, const std::string& aggregation,
                           nb::handle caller) {
    using enum haralick::Aggregation;
    const Given given(text);
    pipeline::RegionFeatures region(overrides_of(given.keys), "on region features");
    pipeline::Config config = with_one_image(region.config(), given);
    const bool cubes = config.method.channels.front().texture.shape == windowing::WindowShape::cube;
    const auto chosen = aggregation == "auto"
                            ? std::optional(cubes ? merged_3d : merged_25d)
                            : pipeline::choice_named<haralick::Aggregation>(aggregation);
    if (!chosen) {
        throw UsageError(
            "there is no such aggregation; " +
            io::suggestion(aggregation, pipeline::names_of<haralick::Aggregation>({"auto"})));
    }
    Call call(caller, config);
    std::vector<std::string> names;
    const std::vector<double> values = without_gil([&] {
        call.progress("features", 0);
        region.open(load_case(config, config.cohort.cases.front(), call.context()), call.context());
        std::vector<double> all;
        for (std::size_t image = 0; image < region.image_count(); ++image) {
            for (const auto& own :
                 region.values(image, region.features(), *chosen, call.context())) {
                names.push_back(own.name);
                all.push_back(own.value);
            }
        }
        return all;
    });
    return object_of(Json::array({pipeline::name_of(*chosen), names, values}));
}

/// The parameters are a file's path, or else YAML.
nb::object pyradiomics_features(const std::string& text, const std::filesystem::path& file,
                                const std::string& yaml, nb::handle caller) {
    const Given given(text);
    const pipeline::PyRadiomicsFeatures features(
        yaml.empty() ? pipeline::read_parameters(file) : yaml,
        yaml.empty() ? file.string() : "the parameters", overrides_of(given.keys));
    pipeline::Config config = with_one_image(features.config(), given);
    Call call(caller, config);
    const auto values = without_gil([&] {
        call.progress("features", 0);
        return features.measure(load_case(config, config.cohort.cases.front(), call.context()),
                                call.context());
    });
    return object_of(Json(values));
}

nb::object filter(const std::string& text, const std::string& parameters, nb::handle caller) {
    const Given given(text);
    const filters::ImageFilter wanted = pipeline::filter_from(pipeline::parse_json(parameters));
    pipeline::Config config = with_one_image(
        pipeline::tool_config(overrides_of(given.keys), {"accept", "memory_mb"}, "on a filter"),
        given);
    // So it is known whether the image needs a spacing.
    config.method.channels.front().described_filters = {{"", wanted}};
    Call call(caller, config);
    return array_of(without_gil([&] {
        const pipeline::CaseImages images =
            load_case(config, config.cohort.cases.front(), call.context());
        const habitat::Image& image = images.placed.channels.front();
        const Box all = image.values.box();
        return habitat::filter_values(image.values.cropped(all), all, wanted, image.grid, {},
                                      call.context());
    }));
}

}  // namespace

void add_features(nb::module_& module) {
    module.def("feature_maps", feature_maps);
    module.def("region_features", region_features);
    module.def("pyradiomics_features", pyradiomics_features);
    module.def("filter", filter);
}

}  // namespace chasm::python
