#pragma once

// The one-dimensional kernels of the separable image filters.

#include "filters/image_filter.hpp"

namespace chasm::filters {

/// Those of one axis, which follow each other.
using KernelChain = std::vector<Kernel>;

/// A sampled Gaussian that sums to 1, and its second derivative by voxels, which sums to 0.
std::array<Kernel, 2> gaussian_kernels(const ImageFilter& filter, double spacing);

int gaussian_half(const ImageFilter& filter, double spacing);

/// Of `mean`, `laws`, `wavelet` or `gradient`. Throws UsageError for an unknown name.
KernelChain kernels_along(int axis, const ImageFilter& filter);

/// Throws Error if that many voxels are too many for a kernel's half.
int kernel_half(double voxels);

}  // namespace chasm::filters
