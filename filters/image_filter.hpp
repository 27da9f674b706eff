#pragma once

// The image filters of IBSI 2 (arXiv:2006.05470), and PyRadiomics' others. docs/filters.md defines
// them and their parameters.

#include <array>
#include <optional>
#include <string>

#include "filters/convolution.hpp"

namespace chasm::filters {

/// Those from `square` on work voxel by voxel, and are scaled by the image's largest size.
enum class FilterType : std::uint8_t {
    mean,
    log,
    laws,
    gabor,
    wavelet,
    simoncelli,
    gradient,
    square,
    squareroot,
    logarithm,
    exponential
};

/// How the responses to a filter's rotations are joined.
enum class Pooling : std::uint8_t { none, max, mean };

struct ImageFilter {
    FilterType type = FilterType::mean;
    /// With 2, each slice across z is filtered alone.
    int dimensions = 3;
    Border border = Border::mirror;
    /// Of `mean`.
    int size = 3;
    /// Of `log` and `gabor`, which end at `truncate` deviations.
    double sigma_mm = 1;
    double truncate = 4;
    /// Of `laws`, such as "L5E5E5", and how far the energy is averaged.
    std::string kernels = {};
    std::optional<int> energy = std::nullopt;
    /// Of `gabor`, in degrees. The rotations are the multiples of `angle_step`.
    double wavelength_mm = 1;
    double gamma = 1;
    double angle = 0;
    double angle_step = 45;
    /// Of `wavelet`, with an L or H for each axis; the level also of `simoncelli`.
    std::string family = "coif1";
    std::string band = {};
    int level = 1;
    Pooling invariance = Pooling::none;
    /// `log` is then ITK's recursive one, normalized across scales, and a wavelet's levels all have
    /// the first one's kernels.
    bool as_pyradiomics = false;

    bool needs_spacing() const {
        return type == FilterType::log || type == FilterType::gabor || type == FilterType::gradient;
    }
};

using Spacing = std::array<double, 3>;

/// Throws UsageError for parameters that do not fit together.
void validate(const ImageFilter& filter);

/// How many voxels around a box of an image its response takes: the image's size along an axis of
/// which it needs all.
Index3 filter_reach(const ImageFilter& filter, const Spacing& spacing, Index3 size, const Box& box);

/// The most that filter_image() takes beside its input.
std::int64_t filter_bytes(const ImageFilter& filter, const Spacing& spacing, Index3 size,
                          const Box& wanted);

/// The response in a box of finite values, whose faces count as the image's edges. `progress` gets
/// 0, so that it can stop it.
Volume<double> filter_image(const Volume<double>& values, const Box& wanted,
                            const ImageFilter& filter, const Spacing& spacing,
                            const Execution& execution, const Progress& progress = ignore_progress);

}  // namespace chasm::filters
