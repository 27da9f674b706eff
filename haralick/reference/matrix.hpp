#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <utility>

#include "haralick/table.hpp"

namespace chasm::haralick::reference {

/// A sparse co-occurrence matrix: the count of each (i, j).
using Matrix = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

/// Indexed by Feature.
using Values = std::array<double, declared_count>;

/// The features of a matrix that has a pair, but for the derived ones. `level_count` is Ng.
Values matrix_features(const Matrix& matrix, double level_count);

/// Sets the derived features from the others. `step` is the value of one level.
void derive_features(Values& values, double step);

}  // namespace chasm::haralick::reference
