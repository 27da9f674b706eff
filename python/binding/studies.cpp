// Reads what the program left in an output folder.

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/artifacts/feature_file.hpp"
#include "pipeline/artifacts/habitat_file.hpp"
#include "pipeline/results/results.hpp"
#include "python/binding/parts.hpp"
#include "python/binding/results.hpp"

namespace chasm::python {
namespace {

using pipeline::Kind;

void verify(const std::filesystem::path& artifact) {
    without_gil([&] { pipeline::require_intact(artifact); });
}

Rows stored_rows(const std::filesystem::path& output, const pipeline::CaseStatus& status,
                 const pipeline::TableShape& shape) {
    Rows rows{status.id, status.carried};
    rows.whole = case_cells(output / "cases" / status.id, shape,
                            [&](const pipeline::Cells& lesion) { rows.lesions.push_back(lesion); });
    rows.whole.emplace_back("accepted", accepted_in(status.warnings));
    rows.registration = status.remembered.estimates.registrations;
    return rows;
}

nb::object read_study(const std::filesystem::path& output, nb::handle take) {
    pipeline::require_study(output);
    const pipeline::Record record = pipeline::finished_record(output, verify);
    const pipeline::TableShape shape(record);
    Rows rows;
    for (const std::string& id : record.labelled_ids()) {
        take(object_of(rows = stored_rows(output, record.cases.at(id), shape)), nb::dict());
    }
    if (rows.id.empty()) {
        throw Error("the last run in " + output.string() +
                    " ended before the labels; run it to its end");
    }
    return legend_of(shape, record.config, record.carried_columns, rows);
}

nb::dict read_maps(const std::filesystem::path& folder) {
    verify(folder / "features.h5");
    return stored_maps_of(pipeline::FeatureReader(folder / "features.h5", Kind::features));
}

nb::dict read_images(const std::filesystem::path& folder) {
    verify(folder / "features.h5");
    verify(folder / "habitats.h5");
    const pipeline::FeatureReader features(folder / "features.h5", Kind::features);
    const pipeline::HabitatReader labels(folder / "habitats.h5");
    const Box& box = features.layout().picture;
    const habitat::Overlay overlay = labels.overlay(box);
    const io::Hdf5File& file = labels.artifact().file();
    return images_of(overlay, labels.read_confidence(box).value_or(Volume<float>()),
                     file.has("/supervoxels") ? file.read<std::int32_t>("/supervoxels")
                                              : std::vector<std::int32_t>{},
                     features);
}

/// Whether a config file, or the keys that override it, name a recipe or set up maps.
bool sets_up_maps(const std::filesystem::path& file, const std::string& overrides) {
    Json keys = pipeline::read_config_file(file);
    if (!keys.is_object()) {
        return true;
    }
    keys.update(pipeline::parse_json(overrides), true);
    const auto has_maps = [](const Json& own) {
        return own.contains("haralick") || own.contains("extra_features");
    };
    return pipeline::chooses_features(keys) || has_maps(keys) ||
           std::ranges::any_of(keys["channels"], has_maps);
}

}  // namespace

void add_studies(nb::module_& module) {
    module.def("sets_up_maps", sets_up_maps);
    module.def("read_study", read_study);
    module.def("read_maps", read_maps);
    module.def("read_images", read_images);
}

}  // namespace chasm::python
