#include "habitat/packed_features.hpp"

namespace chasm::habitat {

PackedFeatures::PackedFeatures(const CaseFeatures& features, Index3 margin)
    : features_(features), layout_(features.layout()), mosaic_(layout_.picture.size) {
    if (!layout_.is_sparse()) {
        return;
    }
    RegionRuns runs;
    features.for_each_run([&](std::int64_t /*first*/, std::span<const std::int64_t> voxels) {
        for (const std::int64_t voxel : voxels) {
            runs.add(position_of(voxel, layout_.grid.size) - layout_.picture.start);
        }
    });
    mosaic_ = Mosaic(layout_.picture.size, std::move(runs), margin);
    layout_.picture.size = mosaic_.size();
    layout_.grid.size = max_each(layout_.grid.size, layout_.picture.start + mosaic_.size());
}

std::vector<std::int64_t> PackedFeatures::read_voxels(std::int64_t first,
                                                      std::int64_t count) const {
    std::vector<std::int64_t> voxels = features_.read_voxels(first, count);
    const Index3 start = layout_.picture.start;
    std::size_t hint = 0;
    for (std::int64_t& voxel : mosaic_.moves() ? voxels : std::span<std::int64_t>()) {
        voxel = linear_index(
            start +
                mosaic_.place_of(position_of(voxel, features_.layout().grid.size) - start, hint),
            layout_.grid.size);
    }
    return voxels;
}

Volume<float> PackedFeatures::read_picture(int channel, const Box& box) const {
    if (!mosaic_.moves()) {
        return features_.read_picture(channel, box);
    }
    Volume<float> values(box.size);
    for (const Mosaic::Part& part : mosaic_.parts()) {
        const Index3 place = layout_.picture.start + part.place - box.start;
        const Box shared = clipped({place, part.box.size}, box.size);
        if (std::min({shared.size.x, shared.size.y, shared.size.z}) > 0) {
            const Index3 from = layout_.picture.start + part.box.start + shared.start - place;
            copy_box(features_.read_picture(channel, {from, shared.size}), {{}, shared.size},
                     values, shared.start);
        }
    }
    return values;
}

std::vector<float> PackedFeatures::read_picture_slice(int channel, int slice) const {
    const auto [start, size] = layout_.picture;
    const Volume<float> values =
        read_picture(channel, {start + Index3{0, 0, slice}, {size.x, size.y, 1}});
    return {values.values().begin(), values.values().end()};
}

}  // namespace chasm::habitat
