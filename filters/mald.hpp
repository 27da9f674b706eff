#pragma once

// Moving average with local difference (MALD): finds dark dots along the rows of an image.
// find_defects() marks them. edge_for() and threshold_for() choose its two limits from good parts.

#include <cstdint>
#include <span>

#include "core/execution.hpp"
#include "core/volume.hpp"

namespace chasm::filters {

/// How `cpu` and `cuda` get the sums beside each pixel. `reference` adds them up directly.
enum class MaldMethod : std::uint8_t { integral, running };

struct MaldSettings {
    /// The pixels in each of the two means, and between them and the centre.
    int width = 32;
    int gap = 5;
    /// A defect's two means differ by less than `edge`, and it lies `threshold` or more below them.
    double edge = 5;
    double threshold = 30;
    MaldMethod method = MaldMethod::integral;
};

/// Sets `defects`, of the image's size, to 1 at defects and 0 elsewhere. The comparison is exact.
void find_defects(const Volume<std::uint8_t>& image, const MaldSettings& settings,
                  const Execution& execution, Mask& defects);

/// Likewise. Fractional values are first rounded to 30 bits of the largest; NaN counts as 0.
void find_defects(const Volume<double>& image, const MaldSettings& settings,
                  const Execution& execution, Mask& defects);

/// The mean of the two means, less the pixel, with rows mirrored at their ends.
Volume<float> local_difference(const Volume<double>& image, const MaldSettings& settings,
                               const Execution& execution);

/// The `edge` that lets the flat parts of defect-free images be inspected: three robust deviations
/// of the difference between the two means.
double edge_for(std::span<const Volume<double>> clean, const MaldSettings& settings,
                const Execution& execution);

/// A `threshold` a quarter above the deepest pixel that the settings' `edge` lets through in them.
double threshold_for(std::span<const Volume<double>> clean, const MaldSettings& settings,
                     const Execution& execution);

}  // namespace chasm::filters
