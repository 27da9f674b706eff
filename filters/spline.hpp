#pragma once

#include <array>

namespace chasm::filters {

/// Of the four control points of a cubic B-spline around a place that is `t` into its span.
inline std::array<double, 4> cubic_weights(double t) {
    const double u = 1 - t;
    return {u * u * u / 6, 2.0 / 3 - t * t * (1 - t / 2), 2.0 / 3 - u * u * (1 - u / 2),
            t * t * t / 6};
}

}  // namespace chasm::filters
