#pragma once

// A Gaussian for each habitat. Sums have a fixed order.

#include <optional>

#include "habitat/adaptive/table.hpp"
#include "som/mixture.hpp"

namespace chasm::habitat::adaptive {

/// Of the rows of each label. The shares are their numbers.
som::Mixture gaussians_of(const Table& rows, std::span<const std::int32_t> labels,
                          std::size_t count);

/// Covariances move by `shrink` towards a sphere of that variance, or else towards their pooled
/// one, and the shares likewise towards equal ones.
som::Mixture shrunk(som::Mixture mixture, double shrink,
                    std::optional<double> sphere = std::nullopt);

/// For each row and habitat, with the logarithm of its share.
Table log_densities(const som::Mixture& mixture, const Table& rows, int threads = 1);

/// A row for each label, with 1 in its column.
Table one_hot(std::span<const std::int32_t> labels, std::size_t count);

/// Of the greatest variance, with its largest part positive.
std::vector<double> principal_axis(const Table& rows);

}  // namespace chasm::habitat::adaptive
