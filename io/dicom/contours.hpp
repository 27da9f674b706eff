#pragma once

// Turns one structure's contours into voxels.

#include <map>
#include <set>

#include "io/dicom/readers.hpp"

namespace chasm::io::dicom {

/// In voxels of the image.
using Polygon = std::vector<Vector>;

struct Extent {
    Vector low{INFINITY, INFINITY, INFINITY};
    Vector high{-INFINITY, -INFINITY, -INFINITY};

    void include(const Polygon& polygon);
};

class Contours {
public:
    /// There must be a polygon. Throws Error unless all lie across one axis of the image.
    explicit Contours(std::vector<Polygon> polygons);

    /// Widens an extent to all that fill() can set.
    void widen(Extent& extent) const;

    /// Sets the voxels of `mask`, which covers `box`, and warns of what it had to guess.
    void fill(const Box& box, Mask& mask, std::set<std::string>& warnings) const;

private:
    struct Layer {
        std::vector<Polygon> polygons;
        Extent extent;
    };

    void judge_gaps();

    int axis_;
    /// By their place along the axis.
    std::map<double, Layer> layers_;
    /// A slice takes the nearest layer from `below_` under it to `above_` over it.
    double below_ = 0.1;
    double above_ = 0.1;
    bool takes_outline_ = false;
    std::set<std::string> warnings_;
};

}  // namespace chasm::io::dicom
