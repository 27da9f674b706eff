#pragma once

// Rigid and affine registration, by Mattes' mutual information, from coarse to fine.

#include <array>
#include <optional>

#include "core/execution.hpp"
#include "filters/resample.hpp"

namespace chasm::filters {

/// A box of an image, in a space whose origin is `centre`, in LPS millimetres.
struct Excerpt {
    ImageView values;
    Grid grid;
    Box box;
    std::array<double, 3> centre;
};

struct MotionFit {
    /// Takes a point of the fixed excerpt's space to its match in the moving one's.
    IndexMap motion;
    /// In nats, without the motion and with it. 0 where the images miss each other.
    std::array<double, 2> information{};
};

/// The images are compared all over the fixed box, so the moving one should be wider by as much as
/// it may have moved. Nothing if either is constant.
std::optional<MotionFit> fit_motion(const Excerpt& fixed, const Excerpt& moving, bool affine,
                                    const Progress& progress = ignore_progress);

}  // namespace chasm::filters
