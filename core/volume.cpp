#include "core/volume.hpp"

#include <numeric>

namespace chasm {

Box bounding_box(const Mask& region) {
    return box_around(region.size(), [&](Index3 at) { return region[at] == 1; });
}

std::int64_t count_region(const Mask& region, const Box& box) {
    std::int64_t count = 0;
    for_each_voxel({box.start, {1, box.size.y, box.size.z}}, [&](Index3 at) {
        count = std::accumulate(&region[at], &region[at] + box.size.x, count);
    });
    return count;
}

}  // namespace chasm
