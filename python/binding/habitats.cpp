#include "core/parallel.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/config/keys.hpp"
#include "pipeline/config/recorded.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/study/apply.hpp"
#include "python/binding/cohort.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/settings.hpp"

namespace chasm::python {
namespace {

using pipeline::Stage;
using pipeline::StoredModel;

constexpr const char* in_memory = "without an output folder";

struct SignalWatch final : Observer {
    bool cancelled() override {
        check_signals();
        return false;
    }
};

nb::object fit(const std::string& text, const std::filesystem::path& path, nb::handle caller) {
    const pipeline::Config config = Given(text).config(Stage::label, in_memory);
    if (config.design == pipeline::Design::per_case && config.cohort.cases.size() > 1) {
        throw UsageError(
            R"("study.design" is "per_case", but this is one model; fit each case apart, use chasm.run, or set study={"design": "cohort"})");
    }
    Call call(caller, config);
    CohortInMemory cohort(config, call);
    return cohort.label(cohort.train(path), caller.attr("take"), false);
}

nb::object label(const StoredModel& model, const std::string& text, bool whole, nb::handle caller) {
    const Given given(text);
    pipeline::Config config =
        pipeline::config_of_model(model.settings, given.resolved(Stage::label, in_memory), {}, {});
    take_cohort(config, given.cohort());
    order_channels(config.cohort, pipeline::image_channels(model.settings));
    Call call(caller, config);
    return CohortInMemory(config, call).label(model, caller.attr("take"), whole);
}

nb::object columns(const StoredModel& model, const std::string& text) {
    const pipeline::Config config = pipeline::config_of_model(
        model.settings, Given(text).resolved(Stage::label, in_memory), {}, {});
    return object_of(pipeline::case_columns(
        {config.resolved, static_cast<std::size_t>(model.habitats.count), {}}, config.method));
}

nb::object describe(const std::string& text, const std::filesystem::path& labels,
                    nb::handle caller) {
    Given given(text);
    const auto count = "/clustering/habitats"_json_pointer;
    // Of the later stages' keys, only these bear on descriptors.
    std::vector<pipeline::Override> later;
    for (const char* key : {"clustering.habitats", "region_features", "descriptors",
                            "descriptor_bin_width", "rings_mm"}) {
        if (const Json::json_pointer place = pipeline::pointer_to(key);
            given.keys.contains(place)) {
            later.emplace_back(key, given.keys[place]);
            given.keys[place.parent_pointer()].erase(place.back());
        }
    }
    given.resolved(Stage::features, "on labels made elsewhere");
    given.keys = pipeline::with_overrides(given.keys, later);
    pipeline::Config config = given.config(Stage::label, in_memory);
    config.cohort.cases.front().habitats = labels;
    Call call(caller, config);
    return CohortInMemory(config, call)
        .describe(given.keys.contains(count) ? config.method.clustering.habitats : std::nullopt,
                  caller.attr("take"));
}

/// Every key's value: the model's, and else those of `text` or of the study that it lies in.
nb::object settings_of(const StoredModel& model, const std::string& text,
                       const std::filesystem::path& path) {
    const Given given(text);
    const Json wished = given.resolved(Stage::label, in_memory);
    pipeline::require_no_other_wishes(given.keys, wished,
                                      with_unrecorded_defaults(model.settings, Stage::cluster));
    return object_of(
        pipeline::config_of_model(model.settings, wished,
                                  pipeline::read_record(path.parent_path() / "run.json"), {})
            .resolved);
}

}  // namespace

void add_habitats(nb::module_& module) {
    module.def("fit", fit);
    module.def("describe", describe);
    module.def("check_model", [](const std::filesystem::path& path) {
        without_gil([&] { pipeline::require_intact(path); });
        pipeline::model_settings(path);
    });
    module.def("read_model", pipeline::read_model);
    nb::class_<StoredModel>(module, "Model")
        .def("label", label)
        .def("columns", columns)
        .def("settings", settings_of)
        .def("facts",
             [](const StoredModel& model) {
                 return object_of(Json{{"habitats", model.habitats.count},
                                       {"features", model.map.feature_names},
                                       {"spacings", model.map.training_spacing}});
             })
        .def("counts", [](const StoredModel& model) {
            return without_gil([&] {
                SignalWatch watch;
                return pipeline::count_guide(model, {{Backend::cpu, available_threads()}, &watch});
            });
        });
}

}  // namespace chasm::python
