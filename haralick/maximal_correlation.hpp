#pragma once

#include <span>

#include "haralick/region.hpp"

namespace chasm::haralick {

/// Haralick's maximal correlation coefficient: the second singular value of a matrix whose cells
/// are divided by the roots of their margins. NaN where over 1,024 levels would take minutes.
double maximal_correlation(std::span<const MatrixCell> cells, bool symmetric);

}  // namespace chasm::haralick
