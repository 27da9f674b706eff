// Reads what the program left in an output folder.

#include <nanobind/stl/optional.h>
#include "habitat/cohort_rules.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/methods/methods.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/places.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/stored_results.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/results.hpp"

namespace chasm::python {
namespace {

using pipeline::Kind;

void verify(const std::filesystem::path& artifact) {
    without_gil([&] { pipeline::require_intact(artifact); });
}

Json tables_in(const std::filesystem::path& output) {
    pipeline::require_study(output);
    pipeline::Record record = pipeline::finished_record(output, pipeline::require_intact);
    if (record.labelled().empty()) {
        throw Error("the last run in " + output.string() +
                    " ended before the labels; run it to its end");
    }
    pipeline::StoredResults store(record);
    // A model of format 1 has no profile.
    std::vector<const habitat::StudyCase*> cases;
    for (const std::size_t index : record.format == 1 && !record.per_case()
                                       ? record.labelled()
                                       : std::vector<std::size_t>{}) {
        record.cases[index].values = store.description(index).values;
        cases.insert(cases.end(), record.cases[index].is_test ? 0 : 1, &record.cases[index]);
    }
    record.profile = profile_of(cases);
    Json tables = tables_of(record, store);
    tables["methods"] =
        methods_of(record, store, pipeline::stability_of(output, labels_digest(record))).text();
    return tables;
}

/// Its first image, if that still lies where it was read.
std::optional<std::filesystem::path> source_of(const std::filesystem::path& folder) {
    const pipeline::CaseStatus status =
        pipeline::read_status(folder / "status.json").value_or(pipeline::CaseStatus{});
    std::optional<std::filesystem::path> found;
    for (const auto& [role, input] : status.inputs) {
        if (!found && role.starts_with("image") && !status.remembered.route.empty()) {
            found = pipeline::follow_route(status.remembered.route, input.place);
        }
    }
    return found;
}

/// Keeps what a user has edited. None removes chasm's own file of that name.
void write_results(const std::filesystem::path& folder, const nb::dict& files) {
    const io::FolderLock lock = pipeline::lock_folder(folder, io::Access::exclusive);
    for (const auto [name, content] : files) {
        const std::filesystem::path path = folder / nb::cast<std::string>(name);
        if (!content.is_none()) {
            const auto bytes = nb::cast<nb::bytes>(content);
            pipeline::write_own_text(path, {bytes.c_str(), bytes.size()});
        } else if (pipeline::is_own_file(path)) {
            pipeline::remove_own_file(path);
        }
    }
}

nb::dict read_maps(const std::filesystem::path& folder) {
    verify(folder / "features.h5");
    return stored_maps_of(pipeline::FeatureReader(folder / "features.h5", Kind::features));
}

nb::dict read_images(const std::filesystem::path& folder) {
    verify(folder / "features.h5");
    verify(folder / "habitats.h5");
    const pipeline::FeatureReader features(folder / "features.h5", Kind::features);
    return images_of(
        pipeline::HabitatReader(folder / "habitats.h5").labels(features.layout().picture, true),
        features);
}

}  // namespace

void add_studies(nb::module_& module) {
    module.def("read_study", [](const std::filesystem::path& output) {
        return object_of(without_gil([&] { return tables_in(output); }));
    });
    module.def("source_of", source_of);
    module.def("write_results", write_results);
    module.def("read_maps", read_maps);
    module.def("read_images", read_images);
}

}  // namespace chasm::python
