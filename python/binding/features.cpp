#include "habitat/extract.hpp"
#include "io/text.hpp"
#include "pipeline/study/region_features.hpp"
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

nb::object region_features(const std::string& text, const std::string& aggregation,
                           nb::handle caller) {
    using enum haralick::Aggregation;
    const Given given(text);
    pipeline::RegionFeatures region(overrides_of(given.keys), "on region features");
    pipeline::Config config = region.config();
    config.cohort = given.cohort();
    take_study_fields(config, config.cohort.cases.front());
    if (!config.cohort.cases.front().images.front().channel.empty()) {
        throw UsageError("region features are of one image; ask for each channel's");
    }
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
    const std::vector<double> values = without_gil([&] {
        call.progress("features", 0);
        region.open(load_case(config, config.cohort.cases.front(), call.context()), call.context());
        return region.values(region.features(), *chosen, call.context());
    });
    std::vector<std::string> names;
    std::ranges::transform(region.features(), std::back_inserter(names),
                           &habitat::RegionFeature::name);
    return object_of(Json::array({pipeline::name_of(*chosen), names, values}));
}

}  // namespace

void add_features(nb::module_& module) {
    module.def("feature_maps", feature_maps);
    module.def("region_features", region_features);
}

}  // namespace chasm::python
