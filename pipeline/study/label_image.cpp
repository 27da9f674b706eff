#include "pipeline/study/label_image.hpp"

#include <utility>

namespace chasm::pipeline {

std::optional<io::Voxels> numbered_from_one(const ImageView& labels) {
    bool is_marked = false;
    for_each_voxel({{}, {2, 2, 2}}, [&](Index3 side) {
        const Index3 last = labels.size() - Index3{1, 1, 1};
        is_marked = is_marked || labels[{side.x * last.x, side.y * last.y, side.z * last.z}] < 0;
    });
    if (!is_marked) {
        return std::nullopt;
    }
    double outside = 0;
    int kinds = 0;
    io::Voxels numbered;
    numbered.begin({labels.size()}, false);
    for (const Box& chunk : raster_chunks(labels.box(), 1 << 13)) {
        Volume<double> part = labels.cropped(chunk);
        for (const double value : part.values()) {
            // A CT has many negative values, and its checks come later.
            if (value < 0 && std::exchange(outside, value) != value && ++kinds > 1) {
                return std::nullopt;
            }
        }
        std::ranges::transform(part.values(), part.values().begin(),
                               [](double label) { return label >= 0 ? label + 1 : 0; });
        numbered.write(linear_index(chunk.start, labels.size()), std::as_const(part).values());
    }
    return numbered;
}

}  // namespace chasm::pipeline
