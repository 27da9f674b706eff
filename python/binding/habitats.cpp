#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "habitat/thresholds.hpp"
#include "io/text.hpp"
#include "pipeline/config/keys.hpp"
#include "pipeline/methods/methods.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/stability/stability.hpp"
#include "pipeline/study/apply.hpp"
#include "pipeline/study/describe.hpp"
#include "pipeline/study/memory_study.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/results.hpp"
#include "python/binding/settings.hpp"

namespace chasm::python {
namespace {

using pipeline::Stage;
using pipeline::StoredModel;

constexpr const char* in_memory = "without an output folder";

Given study_keys(const std::string& text) {
    Given given(text);
    given.keys.emplace("recipe", pipeline::recipe_for(given.keys, "coherent"));
    return given;
}

/// One call's study, which has run.
struct Finished {
    /// With `keeps`, features and labels stay for as long as there is room.
    Finished(pipeline::Config wanted, nb::handle caller, bool keeps)
        : config(std::move(wanted)),
          call(caller, config),
          study(settled(config, call), keeps ? call.context().memory_bytes / 4 : 0) {
        without_gil([&] {
            call.progress("features", 0);
            study.record.run(study.store, {}, call.context());
        });
    }

    nb::object tables() {
        return object_of(without_gil([&] { return tables_of(study.record, study.store); }));
    }

    /// Treats the cases as the model's own study, if they are all that it was trained on.
    void recognize_training() {
        std::set<std::string> scans;
        for (const std::size_t index : pipeline::FinishedStudy::training_cases(study.record)) {
            scans.insert(study.record.cases[index].facts.scan);
        }
        if (scans == config.model->training.scans) {
            config.model = study.record.config.model = nullptr;
            std::ranges::for_each(study.record.cases,
                                  [](pipeline::CaseStatus& own) { own.was_trained_on = false; });
        }
    }

    pipeline::Config config;
    Call call;
    pipeline::MemoryStudy study;
};

nb::bytes bytes_of(const StoredModel& model) {
    const std::string content = write_model({}, model);
    return nb::bytes(content.data(), content.size());
}

nb::tuple fit(const std::string& text, nb::handle caller) {
    const Given given = study_keys(text);
    const pipeline::Config config = given.config(Stage::report, in_memory);
    if (given.keys["recipe"] == "plain" && !pipeline::chooses_features(Given(text).keys)) {
        caller.attr("warn")(
            text_of(std::string(pipeline::classic_is_noise) + R"(; try recipe="adaptive")"));
    }
    if (config.design == pipeline::Design::per_case && config.cohort.cases.size() > 1) {
        throw UsageError(
            R"("study.design" is "per_case", but this is one model; fit each case apart, use chasm.run, or set study={"design": "cohort"})");
    }
    Finished done(config, caller, true);
    return nb::make_tuple(bytes_of(done.study.trained_model()), done.tables(),
                          text_of(without_gil([&] {
                              return methods_of(done.study.record, done.study.store, {}).text();
                          })));
}

nb::object describe(const std::string& text, const std::filesystem::path& labels,
                    nb::handle caller) {
    const Given given(text);
    pipeline::refuse_training_keys(given.resolved(Stage::report, in_memory));
    pipeline::Config config = given.config(Stage::report, in_memory);
    config.cohort.cases.front().habitats = labels;
    config.describes = true;
    if (!given.keys.contains("/clustering/habitats"_json_pointer)) {
        config.method.clustering.habitats.reset();
    }
    return Finished(std::move(config), caller, false).tables();
}

bool has_cells(const pipeline::Cohort& cohort, const std::string& column) {
    const auto& names = cohort.carried_columns;
    const auto found = std::ranges::find(names, io::lower_case(column), io::lower_case);
    return found != names.end() &&
           std::ranges::any_of(cohort.cases, [&](const pipeline::Case& own) {
               return !own.carried.at(found - names.begin()).empty();
           });
}

/// `text` has the keys that the model leaves open, and perhaps cases. Only its own cases are split.
pipeline::Config config_with(const StoredModel& model, const std::string& text,
                             bool are_own = false, bool is_reported = false) {
    const Given given = study_keys(text);
    pipeline::Config config =
        config_of_model(model, given.keys, given.resolved(Stage::report, in_memory));
    config.split = are_own ? config.split : "";

    config.groups.resize(is_reported ? config.groups.size() : 0);
    if (!given.cases.is_null()) {
        pipeline::Cohort cohort = given.cohort();
        // New cases need not say whose they are.
        if (!are_own && !has_cells(cohort, config.patient)) {
            config.patient.clear();
        }
        if (!are_own && (config.patient.empty() || !has_cells(cohort, config.visit))) {
            config.visit.clear();
        }
        take_new_cases(config, std::move(cohort));
        config.cohort.problems.throw_if_any<UsageError>();
    } else {
        config.visit.clear();
    }
    return config;
}

nb::tuple predict(const StoredModel& model, const std::string& text, nb::handle caller) {
    Finished done(config_with(model, text), caller, true);
    const auto [labels, features] = without_gil([&] {
        return std::pair(done.study.store.labels(0, true, done.call.context()),
                         done.study.store.features(0, done.call.context()));
    });
    return nb::make_tuple(done.tables(), images_of(*labels, *features));
}

nb::object stability(const StoredModel& model, const std::string& text, bool are_own,
                     nb::handle caller) {
    pipeline::Config config = config_with(model, text, are_own);
    pipeline::require_perturbations(config);
    Finished done(std::move(config), caller, true);
    done.recognize_training();
    return object_of(without_gil([&] {
        const pipeline::FinishedStudy study{done.config, done.study.record, done.study.store,
                                            done.call.context(), done.config.model};
        const pipeline::Stability found = measure_stability(study);
        return Json{
            {"summary", found.summary},
            {"cases", found.cases},
            {"features", found.features},
            {"methods", methods_of(study.record, done.study.store, found.summary).text()},
            {"columns",
             column_guide(study.record, case_columns(done.config.method, shape_of(study.record)),
                          found.summary)}};
    }));
}

void report(const StoredModel& model, const std::string& text, bool are_own,
            const std::filesystem::path& path, const std::string& stability, nb::handle caller) {
    Finished done(config_with(model, text, are_own, true), caller, true);
    done.recognize_training();
    without_gil([&] {
        pipeline::ReportParts parts{.stability = Json::parse(stability)};
        parts.counts =
            count_guide(done.study.record, done.study.store, parts.stability, done.call.context());
        io::StreamedFile file(path);
        write_report(file.stream, done.study.record, done.study.store, parts, done.call.context());
        file.commit();
    });
}

}  // namespace

void add_habitats(nb::module_& module) {
    module.def("fit", fit);
    module.def("describe", describe);
    module.def("open_model", [](const std::filesystem::path& path) {
        return bytes_of(without_gil([&] { return pipeline::open_model(path); }));
    });
    module.def("read_model", [](const nb::bytes& content) {
        return read_model(pipeline::ArtifactReader(
            io::Hdf5File::in_memory("the model", {content.c_str(), content.size()}),
            pipeline::Kind::model));
    });
    nb::class_<StoredModel>(module, "Model")
        .def("predict", predict)
        .def("label",
             [](const StoredModel& model, const std::string& text, nb::handle caller) {
                 return Finished(config_with(model, text), caller, false).tables();
             })
        .def("stability", stability)
        .def("report", report)
        .def("legend",
             [](const StoredModel& model, const std::string& text) {
                 const pipeline::Config config = config_with(model, text);
                 pipeline::MemoryStudy none(config, 0);
                 none.record.profile = model.profile;
                 return object_of(tables_of(none.record, none.store));
             })
        .def("methods",
             [](const StoredModel& model, const std::string& text) {
                 const pipeline::Config config = config_with(model, text);
                 pipeline::MemoryStudy none(config, 0);
                 return text_of(methods_of(none.record, none.store, {}).text());
             })
        .def("content",
             [](StoredModel model, const std::string& text) {
                 model.captions = captions_of(config_with(model, text));
                 return bytes_of(model);
             })
        .def("settings",
             [](const StoredModel& model, const std::string& text) {
                 const Given given(text);
                 require_no_other_wishes(given.keys, given.resolved(Stage::report, in_memory),
                                         model);
                 return object_of(config_with(model, text).resolved);
             })
        .def("cuts",
             [](const StoredModel& model) {
                 return object_of(cuts_of(*config_with(model, "{}").model));
             })
        .def("facts",
             [](const StoredModel& model) {
                 return object_of(Json{
                     {"habitats", model.habitats.count},
                     {"features", model.map.feature_names},
                     {"verdict", model.map.adaptation.found.count > 0
                                     ? Json(pipeline::name_of(model.map.adaptation.found.verdict))
                                     : Json()},
                     {"spacings", model.map.training_spacing}});
             })
        .def("counts", [](const StoredModel& model, nb::handle caller) {
            pipeline::Config config = config_with(model, "{}");
            Call call(caller, config);
            return without_gil(
                [&] { return pipeline::count_guide({config.model}, {}, call.context()); });
        });
}

}  // namespace chasm::python
