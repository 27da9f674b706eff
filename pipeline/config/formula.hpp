#pragma once

#include "habitat/settings.hpp"

namespace chasm::pipeline {

/// A formula over channels of these names, in any letter case. Throws UsageError with the position
/// of a mistake.
habitat::Derivation derivation_from(const std::string& formula,
                                    const std::vector<std::string>& channels);

}  // namespace chasm::pipeline
