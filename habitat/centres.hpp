#pragma once

// k-means and Gaussian mixtures. Their Map has one row, with a unit for each habitat in order.

#include "habitat/fit.hpp"

namespace chasm::habitat {

/// Fills in all of the map that depends on these samples, which are scaled.
void train_centres(const som::SampleSource& samples, const Settings& settings,
                   const Context& context, Map& map);

clustering::Habitats habitats_of_centres(const Map& map);

}  // namespace chasm::habitat
