#pragma once

// How an interpolated value is made up, and the spline's coefficients that it may be made of.

#include <algorithm>
#include <array>

#include "filters/resample.hpp"
#include "filters/spline.hpp"

namespace chasm::filters {

/// The voxels along one axis that make up a value, and their weights.
struct Taps {
    std::array<int, 4> places{};
    std::array<double, 4> weights{1};
    int count = 1;
};

inline int mirrored(int place, int length) {
    if (place >= 0 && place < length) {
        return place;
    }
    const int period = std::max(2 * length - 2, 1);
    const int phase = (place % period + period) % period;
    return phase < length ? phase : period - phase;
}

inline bool is_cubic(Interpolation method) {
    return method >= Interpolation::bspline;
}

inline Taps taps_at(double position, int length, Interpolation method) {
    if (method == Interpolation::mirrored_bspline) {
        position = std::min(std::abs(position), 2 * (length - 1) - position);
    }
    const double place = std::clamp<double>(position, 0, length - 1);
    const auto below = static_cast<int>(place);
    const double t = place - below;
    if (is_cubic(method)) {
        return {{mirrored(below - 1, length), below, mirrored(below + 1, length),
                 mirrored(below + 2, length)},
                cubic_weights(t),
                4};
    }
    if (method == Interpolation::nearest || t == 0) {
        // The allowance keeps an exact half, whatever the rounding of the position.
        return {{below + (t >= 0.5 - 1e-9 ? 1 : 0)}};
    }
    return {{below, below + 1}, {1 - t, t}, 2};
}

/// Turns finite values into the coefficients of the cubic spline through them along an axis,
/// mirrored at the ends.
void prefilter(Volume<double>& values, int axis, int threads);

}  // namespace chasm::filters
