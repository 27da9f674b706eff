#include "python/binding/results.hpp"

#include "habitat/box_walker.hpp"
#include "io/csv.hpp"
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

nb::dict images_of(const habitat::Overlay& overlay, const Volume<float>& confidence,
                   std::span<const std::int32_t> supervoxels,
                   const habitat::CaseFeatures& features) {
    nb::dict fields;
    fields["geometry"] = geometry_of(overlay.input_grid);
    fields["labels"] = array_of(overlay.of<std::uint8_t>(overlay.region, 0));
    fields["confidence"] =
        confidence.values().empty() ? nb::none() : array_of(overlay.of(confidence, 0.0F));
    fields["supervoxels"] = nb::none();
    if (!supervoxels.empty()) {
        Volume<std::int32_t> numbers(overlay.box.size);
        auto next = supervoxels.begin();
        for_each_in(overlay.region, numbers.box(), [&](Index3 at, std::int64_t /*index*/) {
            numbers[at] = next == supervoxels.end() ? 0 : *next++ + 1;
        });
        fields["supervoxels"] = array_of(overlay.of(numbers, 0));
    }
    nb::list channels;
    for (int channel = 0; channel < features.layout().channels; ++channel) {
        channels.append(array_of(features.read_picture(channel, overlay.box)));
    }
    fields["picture"] = nb::make_tuple(channels, array_of(overlay.region),
                                       geometry_of(part_of(overlay.grid, overlay.box)));
    return fields;
}

nb::object object_of(const Rows& rows) {
    return object_of(Json{{"id", rows.id},
                          {"carried", rows.carried},
                          {"whole", rows.whole},
                          {"lesions", rows.lesions},
                          {"registration", rows.registration},
                          {"position", rows.position}});
}

nb::object legend_of(const pipeline::TableShape& shape, const Json& config,
                     const std::vector<std::string>& carried, const Rows& example) {
    std::set<std::string> ours{"lesion"};
    for (const auto& [name, value] : example.whole) {
        ours.insert(name);
    }
    std::vector<std::string> names;
    for (std::size_t habitat = 1; habitat <= shape.habitats; ++habitat) {
        names.push_back(pipeline::habitat_name(config, habitat));
    }
    return object_of(Json{{"channels", shape.channels},
                          {"units", shape.units},
                          {"names", names},
                          {"carried", carried},
                          {"carried_as", io::names_beside(ours, carried)}});
}

}  // namespace chasm::python
