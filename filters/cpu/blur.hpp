#pragma once

#include <cstdint>
#include <span>

namespace chasm::filters {

/// weighted_sums() may read and write this many values past a line's end.
inline constexpr int blur_slack = 64;

/// sums[x] = the sum of weights[k] * lines[k][x], in the order of k.
void weighted_sums(std::span<const float* const> lines, const float* weights, std::int64_t length,
                   float* sums);

}  // namespace chasm::filters
