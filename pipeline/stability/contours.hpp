#pragma once

// Outlines as another reader might have drawn them.

#include "core/random.hpp"
#include "habitat/case.hpp"

namespace chasm::pipeline {

enum class ContourChange : std::uint8_t { grown, shrunk, warped };

/// Widens the box of the case's region by as much as its outline may move.
void make_room_for_contour(habitat::PlacedCase& subject, double mm);

/// Moves the outline outwards by `mm`, inwards by it, or up to that far either way along its
/// course. A region that would lose over three quarters of its voxels moves less.
void move_contour(habitat::PlacedCase& subject, ContourChange change, double mm, Random random);

}  // namespace chasm::pipeline
