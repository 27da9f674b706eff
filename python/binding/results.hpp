#pragma once

// The fields of chasm.Maps and chasm.Result, and the rows of tables. These need the GIL.

#include "pipeline/results/table_cells.hpp"
#include "python/binding/call.hpp"

namespace chasm::python {

nb::dict maps_of(habitat::FeatureMaps features);
/// Copies the values.
nb::dict stored_maps_of(const habitat::CaseFeatures& features);

/// `overlay` holds the labels. It and the confidence, which may be empty, cover the features'
/// picture. The supervoxels, which may be empty too, are as Labels has them.
nb::dict images_of(const habitat::Overlay& overlay, const Volume<float>& confidence,
                   std::span<const std::int32_t> supervoxels,
                   const habitat::CaseFeatures& features);

/// A case's rows in habitats.csv and lesions.csv.
struct Rows {
    std::string id;
    std::vector<std::string> carried;
    pipeline::Cells whole = {};
    std::vector<pipeline::Cells> lesions = {};
    std::map<std::string, pipeline::Registration> registration = {};
    /// Among the cases as they were given.
    std::size_t position = 0;
};
nb::object object_of(const Rows& rows);

/// What goes with those rows: the carried columns' names, and channels, units and habitats' names.
nb::object legend_of(const pipeline::TableShape& shape, const Json& config,
                     const std::vector<std::string>& carried, const Rows& example);

}  // namespace chasm::python
