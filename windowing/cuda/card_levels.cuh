#pragma once

#include "gpu/runtime.cuh"
#include "windowing/levels.hpp"
#include "windowing/window.hpp"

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

namespace cuda {

/// For gather_levels() and gather_rows() on the card.
struct Gathering {
    /// They hold all that the chunk's windows see of the image.
    const CardLevels& source;
    Index3 image_size;
    const Window& window;
    std::int32_t origin;
    /// In the image's axes.
    Box chunk;
};

/// The chunk with its halo.
void launch_gather_levels(const Gathering& job, std::int32_t* levels, const gpu::Stream& stream);

/// `first_rows` has the first row of each of the chunk's lines. `corners` gets, for each row, the
/// place of its window's corner in the levels.
void launch_gather_rows(const Gathering& job, const std::int32_t* first_rows, std::int32_t* rows,
                        std::int32_t* corners, const gpu::Stream& stream);

}  // namespace cuda
}  // namespace chasm::windowing
