#pragma once

// Turns one structure's contours into voxels.

#include <map>

#include "io/dicom/polygons.hpp"

namespace chasm::io::dicom {

/// What a slice without contours means, between two that have some.
enum class Gaps : std::uint8_t { may_be_skipped, are_empty };

class Contours {
public:
    /// There must be a polygon. Throws Error unless all lie across one axis of the image.
    Contours(std::vector<Polygon> polygons, Overlap overlap, Gaps gaps);

    /// Widens an extent to all that fill() can set.
    void widen(Extent& extent) const;

    /// Sets the voxels of `mask`, which covers `box`, and tells what it had to guess.
    void fill(const Box& box, Index3 image_size, Mask& mask, Findings& findings) const;

private:
    struct Layer {
        std::vector<Polygon> polygons;
        Extent extent;
        double area = 0;
    };

    void judge_gaps();

    int axis_;
    Overlap overlap_;
    Gaps gaps_;
    /// By their place along the axis.
    std::map<double, Layer> layers_;
    /// A slice takes the nearest layer from `below_` under it to `above_` over it.
    double below_ = 0.1;
    double above_ = 0.1;
    bool joins_centres_ = false;
    Findings findings_;
};

}  // namespace chasm::io::dicom
