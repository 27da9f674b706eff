#include "core/volume.hpp"

#include <numeric>

namespace chasm {

Box bounding_box(const Mask& region) {
    return box_around(
        region.size(), [&](Index3 at) { return region[at] != 0; },
        [&](Index3 line) {
            return all_zero(std::as_bytes(std::span(&region[line], region.size().x)));
        });
}

std::int64_t count_region(const Mask& region, const Box& box) {
    std::int64_t count = 0;
    for_each_voxel({box.start, {1, box.size.y, box.size.z}}, [&](Index3 at) {
        if (const std::span line(&region[at], box.size.x); !all_zero(std::as_bytes(line))) {
            count += std::accumulate(
                line.begin(), line.end(), 0U,
                [](unsigned sum, std::uint8_t own) { return sum + (own != 0 ? 1 : 0); });
        }
    });
    return count;
}

}  // namespace chasm
