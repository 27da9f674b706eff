#pragma once

// The contours of one slice. `axis` is the one that they lie across.

#include "io/dicom/readers.hpp"

namespace chasm::io::dicom {

/// In voxels of the image.
using Polygon = std::vector<Vector>;

struct Extent {
    Vector low{INFINITY, INFINITY, INFINITY};
    Vector high{-INFINITY, -INFINITY, -INFINITY};

    void include(const Polygon& polygon);
};

/// Coordinates are stored as decimals, often to a hundredth of a millimetre.
inline constexpr double centre_tolerance = 0.02;

inline bool is_centred(double place, double tolerance = centre_tolerance) {
    return std::abs(std::remainder(place, 1)) <= tolerance;
}

double area_of(const Polygon& polygon, int axis);

/// The points at which an outline meets a row or a column.
std::vector<Vector> outline_points(const Polygon& polygon, int axis);

/// What overlapping contours mean: their union, but for one inside another, which is a hole; or
/// with CLOSEDPLANAR_XOR, what lies inside an odd number of them.
enum class Overlap : std::uint8_t { joins, cancels };

/// Sets the voxels of `mask`, which covers `box`, whose centres lie inside the contours or within
/// `tolerance` of their paths (PS3.3 C.8.8.6.3).
void fill_slice(const std::vector<Polygon>& polygons, Overlap overlap, double tolerance, int axis,
                int slice, const Box& box, Mask& mask);

}  // namespace chasm::io::dicom
