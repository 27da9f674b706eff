#pragma once

#include "habitat/prepare.hpp"

namespace chasm::habitat {

/// Takes fat, air and bone out of the region of a soft-tissue lesion, by each CT channel that has
/// Preprocess::drops_foreign_tissue. They differ so much from a tumor that they would take its
/// habitats.
void drop_foreign_tissue(PreparedCase& working, const Settings& settings, const Context& context);

}  // namespace chasm::habitat
