#pragma once

// An image that owns its voxels: `Volume<double> image({512, 512, 1})`, and then `image[{x, y,
// z}]`. For voxels that you hold already, see core/view.hpp.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/box.hpp"

namespace chasm {

/// A dense 3D array, x fastest. A 2D image has one slice.
template <class T>
class Volume {
public:
    Volume() = default;
    explicit Volume(Index3 size, T fill = T{}) : size_(size), values_(voxel_count(size), fill) {}

    Index3 size() const { return size_; }
    Box box() const { return {{}, size_}; }
    std::span<T> values() { return values_; }
    std::span<const T> values() const { return values_; }
    T& operator[](Index3 at) { return values_[linear_index(at, size_)]; }
    const T& operator[](Index3 at) const { return values_[linear_index(at, size_)]; }

    Volume cropped(const Box& box) const {
        Volume part(box.size);
        for_each_voxel({{}, {1, box.size.y, box.size.z}}, [&](Index3 line) {
            std::copy_n(&(*this)[box.start + line], box.size.x, &part[line]);
        });
        return part;
    }

private:
    Index3 size_;
    std::vector<T> values_;
};

/// 1 for a voxel of the region, else 0.
using Mask = Volume<std::uint8_t>;

/// The smallest box around the voxels of an image of that size for which `holds(position)`; empty
/// if there are none.
template <class Holds>
Box box_around(Index3 size, const Holds& holds) {
    Index3 low = size;
    Index3 end;
    for_each_voxel({{}, {1, size.y, size.z}}, [&](Index3 first) {
        while (first.x < size.x && !holds(first)) {
            ++first.x;
        }
        if (first.x < size.x) {
            Index3 last{size.x - 1, first.y, first.z};
            while (!holds(last)) {
                --last.x;
            }
            low = {std::min(low.x, first.x), std::min(low.y, first.y), std::min(low.z, first.z)};
            end = {std::max(end.x, last.x + 1), std::max(end.y, last.y + 1), last.z + 1};
        }
    });
    return end.x == 0 ? Box{} : Box{low, end - low};
}

/// The smallest box around the region; empty when the region is.
Box bounding_box(const Mask& region);

std::int64_t count_region(const Mask& region, const Box& box);

}  // namespace chasm
