#pragma once

#include "pipeline/cli/command.hpp"

namespace chasm::cli {

/// chasm radiomics --pyradiomics, for an image or a cohort table.
void print_pyradiomics_features(const Arguments& arguments);

}  // namespace chasm::cli
