#pragma once

#include "gpu/runtime.cuh"
#include "windowing/levels.hpp"

namespace chasm::windowing {

/// A box of a LevelImage on the card.
struct CardLevels {
    CardLevels(std::shared_ptr<gpu::Resources> lender, const Box& part, gpu::Stay stay)
        : resources(std::move(lender)),
          box(part),
          levels(*resources, voxel_count(box.size), stay),
          region(*resources, voxel_count(box.size), stay) {}

    std::shared_ptr<gpu::Resources> resources;
    Box box;
    gpu::Buffer<std::int32_t> levels;
    gpu::Buffer<std::uint8_t> region;
};

/// Complete on return.
template <class T>
void upload_box(T* device, const Volume<T>& volume, const Box& box, const gpu::Stream& stream) {
    const std::int64_t count = voxel_count(box.size);
    const bool in_one_piece = linear_index(box.size - Index3{1, 1, 1}, volume.size()) == count - 1;
    const Volume<T> part = in_one_piece ? Volume<T>() : volume.cropped(box);
    stream.upload(device, in_one_piece ? &volume[box.start] : part.values().data(), count);
    stream.wait();
}

}  // namespace chasm::windowing
