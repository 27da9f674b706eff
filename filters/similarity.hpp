#pragma once

// Chi-square similarity: how far each pixel is from the most alike of its eight neighbors. It is
// high at isolated spots, and low along edges and in flat areas.

#include <cstdint>
#include <span>

#include "core/execution.hpp"
#include "core/volume.hpp"

namespace chasm::filters {

/// Stands for the neighbor of a pixel that has none.
inline constexpr std::uint8_t no_neighbor = 255;

/// Where results go, a value for each pixel. Neighbors are numbered 0 to 7 in row order.
struct SimilarityMaps {
    /// The least (c - n)^2/(c + n) over a pixel's neighbors in its slice; 0 where c is 0.
    std::span<float> minimum;
    /// May be empty. The first neighbor that gives the minimum.
    std::span<std::uint8_t> neighbor = {};
    /// May be empty. Eight maps one after another, with NaN where the neighbor is missing.
    std::span<float> planes = {};
};

/// Values must lie from 0 to 1e18. A NaN pixel is a missing neighbor.
void chi_square_similarity(const Volume<float>& image, const Execution& execution,
                           const SimilarityMaps& maps);

}  // namespace chasm::filters
