#pragma once

#include <functional>
#include <utility>

#include "core/sha256.hpp"
#include "habitat/context.hpp"
#include "io/image_file.hpp"

namespace chasm::pipeline {

/// Adds values in raster order, whatever their type and layout.
inline void add_values(Sha256& hash, const ImageView& values) {
    std::array<double, 2048> part;
    for (const Box& chunk : raster_chunks(values.box(), part.size())) {
        values.copy(chunk, part.data(), chunk.size);
        hash.add(std::as_bytes(std::span(part).first(voxel_count(chunk.size))));
    }
}

/// Takes a channel from the reader, once its header has been admitted. It can digest all voxels
/// while the reader decodes the next, and need keep only the lines around the region.
class ChannelIntake final : public io::VoxelSink {
public:
    /// What to keep of an image on that grid. It may reach past the image.
    using Choice = std::function<Box(const Grid&)>;

    /// `digest` may be null.
    ChannelIntake(io::Voxels& kept, Sha256* digest, Choice choose, const habitat::Context& context)
        : kept_(kept), digest_(digest), choose_(std::move(choose)), context_(context) {}

    void begin(const Grid& grid, bool has_geometry) override {
        size_ = grid.size;
        wanted_ = clipped(choose_(grid), size_);
        // The reader may hold all of it.
        context_.hold(4 * voxel_count({size_.x, wanted_.size.y, wanted_.size.z}) +
                      2 * voxel_count(size_));
        kept_.begin(grid, has_geometry);
    }

    void write(std::int64_t first, const io::Piece& piece) override {
        const ImageView values = std::visit(
            [](auto own) { return ImageView(own.data(), {static_cast<int>(own.size()), 1, 1}); },
            piece);
        if (digest_ != nullptr) {
            add_values(*digest_, values);
        }
        if (digest_ != nullptr && tells_of_all(values)) {
            kept_.write(first, piece);
            return;
        }
        const std::int64_t end = first + values.size().x;
        for (int z = std::max(wanted_.start.z, position_of(first, size_).z);
             z < wanted_.start.z + wanted_.size.z && linear_index({0, 0, z}, size_) < end; ++z) {
            const std::int64_t lines = linear_index({0, wanted_.start.y, z}, size_);
            const std::int64_t from = std::max(first, lines);
            const std::int64_t count =
                std::min(end, lines + std::int64_t{size_.x} * wanted_.size.y) - from;
            if (count > 0) {
                std::visit([&](auto own) { kept_.write(from, own.subspan(from - first, count)); },
                           piece);
            }
        }
    }

    /// Values beyond this tell no more about an image's unit.
    static constexpr double telling_size = 200;

private:
    /// Rounding and the unit depend on whether any value of the image has a fraction, or is large.
    bool tells_of_all(const ImageView& values) {
        const bool whole = std::exchange(whole_, whole_ && values.all_whole());
        const double largest = largest_;
        if (largest < telling_size) {
            for (const Volume<double> part = values.cropped(values.box());
                 const double value : part.values()) {
                largest_ = greater(largest_, std::abs(value));
            }
        }
        return whole != whole_ || largest != largest_;
    }

    io::Voxels& kept_;
    Sha256* digest_;
    Choice choose_;
    const habitat::Context& context_;
    Index3 size_;
    Box wanted_;
    bool whole_ = true;
    double largest_ = 0;
};

}  // namespace chasm::pipeline
