#include "python/binding/results.hpp"

#include "habitat/box_walker.hpp"
#include "pipeline/artifacts/as_json.hpp"
#include "pipeline/results/side_tables.hpp"
#include "python/binding/arrays.hpp"

namespace chasm::python {
namespace {

/// All but the values: which voxels of the input grid have features, and after resampling each
/// one's row.
nb::dict places_of(const habitat::CaseFeatures& features) {
    const habitat::FeatureLayout& layout = features.layout();
    std::vector<std::int64_t> voxels = features.read_voxels(0, layout.voxels);
    nb::dict fields;
    fields["names"] = object_of(layout.names);
    fields["geometry"] = geometry_of(layout.input_grid);
    fields["rows"] = nb::none();
    if (layout.grid.size != layout.input_grid.size ||
        layout.grid.spacing != layout.input_grid.spacing || !features.read_input_region().empty()) {
        // 0 stands for none.
        Volume<std::int64_t> row_at(layout.picture.size);
        habitat::BoxWalker walker(layout.grid.size, layout.picture);
        for (std::int64_t row = 0; row < layout.voxels; ++row) {
            row_at.values()[walker.place_of(voxels[row])] = row + 1;
        }
        std::vector<std::int64_t> rows;
        voxels.clear();
        const Volume<std::int64_t> on_input = features.overlay().of<std::int64_t>(row_at, 0);
        for (std::int64_t voxel = 0; voxel < std::ssize(on_input.values()); ++voxel) {
            if (const std::int64_t row = on_input.values()[voxel]; row > 0) {
                voxels.push_back(voxel);
                rows.push_back(row - 1);
            }
        }
        fields["rows"] = array_of(std::move(rows));
    }
    fields["voxels"] = array_of(std::move(voxels));
    return fields;
}

}  // namespace

nb::dict maps_of(habitat::FeatureMaps features) {
    const nb::dict fields = places_of(features);
    const std::size_t count = features.values().size();
    fields["values"] = array_over(
        std::move(features), [](const habitat::FeatureMaps& own) { return own.values(); }, {count});
    return fields;
}

nb::dict stored_maps_of(const habitat::CaseFeatures& features) {
    const nb::dict fields = places_of(features);
    std::vector<float> values(features.layout().voxels * features.layout().names.size());
    features.read_rows(0, 0, values);
    fields["values"] = array_of(std::move(values));
    return fields;
}

nb::dict images_of(const habitat::Labels& labels, const habitat::CaseFeatures& features) {
    const habitat::Overlay overlay = labels.overlay();
    nb::dict fields;
    fields["geometry"] = geometry_of(labels.input_grid);
    fields["labels"] = array_of(overlay.of<std::uint8_t>(labels.values, 0));
    fields["confidence"] = labels.confidence.values().empty()
                               ? nb::none()
                               : array_of(overlay.of(labels.confidence, 0.0F));
    fields["supervoxels"] = labels.supervoxels.empty()
                                ? nb::none()
                                : array_of(overlay.of(labels.spread(labels.supervoxels, 1, 0), 0));
    nb::list channels;
    for (int channel = 0; channel < features.layout().channels; ++channel) {
        channels.append(array_of(features.read_picture(channel, labels.box)));
    }
    fields["picture"] = nb::make_tuple(channels, array_of(labels.values),
                                       geometry_of(part_of(labels.grid, labels.box)));
    return fields;
}

Json tables_of(const pipeline::Record& record, habitat::Store& store) {
    const habitat::Settings& settings = record.config.method;
    habitat::TableShape shape = shape_of(record);
    const std::array columns{case_columns(settings, shape), lesion_columns(settings, shape)};
    shape.names.resize(shape.habitats);
    Json tables{{"units", shape.units},
                {"names", shape.names},
                {"carried", record.config.cohort.carried_columns},
                {"carried_as", carried_names(record, columns[0])},
                {"profile", record.profile},
                {"changes", change_table(record, store)},
                {"curves", curve_table(record, store)},
                {"acquisitions", acquisition_table(record)},
                {"cases", Json::array()}};
    std::ranges::for_each(settings.channels, [&](const habitat::Channel& own) {
        tables["channels"].push_back(own.name);
    });
    std::ranges::for_each(
        columns[0], [&](const habitat::TableColumn& own) { tables["whole"].push_back(own.name); });
    std::ranges::for_each(columns[1], [&](const habitat::TableColumn& own) {
        tables["lesions"].push_back(own.name);
    });
    const auto row_of = [&](int table, const habitat::Description& whole,
                            const habitat::RegionSummary& part) {
        Json row;
        for (const habitat::TableColumn& column : columns.at(table)) {
            row.push_back(pipeline::cell_of(column, column.value(whole, part)));
        }
        return row;
    };
    for (const std::size_t index : record.labelled()) {
        const pipeline::CaseStatus& status = record.cases[index];
        Json own{{"id", status.id},
                 {"carried", status.carried},
                 {"accepted", accepted_in(status.warnings)},
                 {"verdict", has_verdicts(record) ? verdict_for(record, status) : ""},
                 {"registration", status.remembered.estimates.registrations},
                 {"series", status.remembered.series},
                 {"is_test", status.is_test},
                 {"patient", status.patient},
                 {"visit", status.visit},
                 {"position", status.subject != nullptr ? status.subject->position : index}};
        const habitat::Description description = store.description(
            index, [&](const habitat::Description& whole, const habitat::RegionSummary& lesion) {
                own["lesions"].push_back(row_of(1, whole, lesion));
            });
        own["whole"].push_back(row_of(0, description, description.whole));
        tables["cases"].push_back(std::move(own));
    }
    return tables;
}

}  // namespace chasm::python
