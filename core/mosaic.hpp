#pragma once

// Lesions that lie far apart, laid side by side. Work on the mosaic costs their own boxes, and not
// the box around them all. It keeps which voxels share a slice and the order of the slices, what
// lies within a margin of each voxel of the region, and their distance from any edge that the
// margin crosses.

#include <vector>

#include "core/volume.hpp"

namespace chasm {

/// Gathers a region's voxels, in raster order.
class RegionRuns {
public:
    void add(Index3 at) {
        if (runs_.empty() || runs_.back().start + Index3{runs_.back().size.x, 0, 0} != at) {
            runs_.push_back({at, {0, 1, 1}});
        }
        ++runs_.back().size.x;
    }

private:
    friend class Mosaic;
    std::vector<Box> runs_;
};

class Mosaic {
public:
    struct Part {
        /// In the source: its lesions with their margin, and with their context too. Only the
        /// contexts of two parts can overlap.
        Box core;
        Box box;
        /// Where `box` starts in the mosaic.
        Index3 place;

        Index3 shift() const { return place - box.start; }
    };

    /// In a smaller box, moving lesions saves nothing worth the gaps in its pictures.
    static constexpr std::int64_t least_voxels = 1 << 20;

    /// The source as it is.
    explicit Mosaic(Index3 source = {})
        : source_(source), size_(source), parts_{{{{}, source}, {{}, source}, {}}} {}
    /// That too, unless a mosaic is much smaller. Each part also gets a copy of what lies within
    /// `context` of its region.
    Mosaic(Index3 source, RegionRuns region, Index3 margin, Index3 context = {});
    static Mosaic of(const Mask& region, Index3 margin, Index3 context = {});

    Index3 size() const { return size_; }
    const std::vector<Part>& parts() const { return parts_; }
    bool moves() const { return parts_.size() > 1; }

    /// For voxels of the cores. `hint` starts at 0, and makes a search in raster order quick.
    Index3 place_of(Index3 source, std::size_t& hint) const;
    Index3 source_of(Index3 place, std::size_t& hint) const;

    /// The cores of a region or of labels, with 0 elsewhere; and back.
    template <class T>
    Volume<T> packed(const Volume<T>& source) const {
        Volume<T> result(size_);
        for (const Part& part : parts_) {
            copy_box(source, part.core, result, part.core.start + part.shift());
        }
        return result;
    }
    template <class T>
    Volume<T> unpacked(const Volume<T>& values) const {
        Volume<T> result(source_);
        for (const Part& part : parts_) {
            copy_box(values, {part.core.start + part.shift(), part.core.size}, result,
                     part.core.start);
        }
        return result;
    }

    /// From `values_in(box of the source)` for each part, with 0 between them.
    template <class Values>
    auto filled(const Values& values_in) const {
        if (!moves()) {
            return values_in(parts_.front().box);
        }
        decltype(values_in(Box{})) result(size_);
        for (const Part& part : parts_) {
            copy_box(values_in(part.box), {{}, part.box.size}, result, part.place);
        }
        return result;
    }

private:
    Index3 source_;
    Index3 size_;
    std::vector<Part> parts_;
};

}  // namespace chasm
