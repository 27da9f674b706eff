#pragma once

// The fields of chasm.Maps and chasm.Result, and the rows of tables. These need the GIL.

#include "pipeline/results/results.hpp"
#include "python/binding/call.hpp"

namespace chasm::python {

nb::dict maps_of(habitat::FeatureMaps features);
/// Copies the values.
nb::dict stored_maps_of(const habitat::CaseFeatures& features);

/// The labels must have their rows.
nb::dict images_of(const habitat::Labels& labels, const habitat::CaseFeatures& features);

/// The tables' columns, each labelled case's rows, and the habitats' names and profile. It needs no
/// GIL.
Json tables_of(const pipeline::Record& record, habitat::Store& store);

}  // namespace chasm::python
