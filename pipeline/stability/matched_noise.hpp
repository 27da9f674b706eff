#pragma once

// An image's noise as a stationary field: what is left of it without any tissue.

#include <array>

#include "core/random.hpp"
#include "core/volume.hpp"

namespace chasm::pipeline {

struct NoiseModel {
    double level = 0;
    double deviation = 0;
    /// Between neighbors along each axis.
    std::array<double, 3> correlation{};
};

/// From the differences between neighbors in the region, which tissue hardly enters. `across` is
/// the axis across the slices.
NoiseModel estimate_noise(const Volume<double>& values, const Mask& region, int across);

Volume<double> stationary_noise(const NoiseModel& model, Index3 size, Random random);

}  // namespace chasm::pipeline
