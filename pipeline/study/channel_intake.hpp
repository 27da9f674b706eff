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
/// while the reader decodes the next, and need keep only the slices around the region.
class ChannelIntake final : public io::VoxelSink {
public:
    /// The slices to keep of an image on that grid.
    using Choice = std::function<std::pair<int, int>(const Grid&)>;

    /// `digest` may be null.
    ChannelIntake(io::Voxels& kept, Sha256* digest, Choice choose, const habitat::Context& context)
        : kept_(kept), digest_(digest), choose_(std::move(choose)), context_(context) {}

    void begin(const Grid& grid, bool has_geometry) override {
        const auto [first, end] = choose_(grid);
        first_ = linear_index({0, 0, std::max(first, 0)}, grid.size);
        end_ = linear_index({0, 0, std::min(end, grid.size.z)}, grid.size);
        // The reader may hold all of it.
        context_.hold(4 * (end_ - first_) + 2 * voxel_count(grid.size));
        kept_.begin(grid, has_geometry);
    }

    void write(std::int64_t first, const io::Piece& piece) override {
        const ImageView values = std::visit(
            [](auto own) { return ImageView(own.data(), {static_cast<int>(own.size()), 1, 1}); },
            piece);
        if (digest_ != nullptr) {
            add_values(*digest_, values);
        }
        if ((digest_ != nullptr && tells_of_all(values)) ||
            (first < end_ && first + values.size().x > first_)) {
            kept_.write(first, piece);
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
    std::int64_t first_ = 0;
    std::int64_t end_ = 0;
    bool whole_ = true;
    double largest_ = 0;
};

}  // namespace chasm::pipeline
