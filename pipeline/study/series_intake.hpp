#pragma once

#include <optional>

#include "pipeline/study/channel_intake.hpp"

namespace chasm::pipeline {

/// Takes each volume of a series as a ChannelIntake would.
class SeriesIntake final : public io::VoxelSink {
public:
    SeriesIntake(std::vector<io::Voxels>& kept, Sha256* digest, ChannelIntake::Choice choose,
                 const habitat::Context& context)
        : kept_(kept), digest_(digest), choose_(std::move(choose)), context_(context) {}

    void begin(const Grid& grid, bool has_geometry) override {
        volume_.emplace(kept_.emplace_back(), digest_, choose_, context_).begin(grid, has_geometry);
    }
    void write(std::int64_t first, const io::Piece& piece) override {
        volume_.value().write(first, piece);
    }

private:
    std::vector<io::Voxels>& kept_;
    Sha256* digest_;
    ChannelIntake::Choice choose_;
    const habitat::Context& context_;
    std::optional<ChannelIntake> volume_;
};

/// It shows the anatomy with less noise than any one volume.
inline io::Voxels mean_over_time(const std::vector<ImageView>& volumes) {
    const ImageView& first = volumes.front();
    io::Voxels mean;
    mean.begin({first.size()}, false);
    for (const Box& chunk : raster_chunks(first.box(), 1 << 13)) {
        std::vector<double> sums(voxel_count(chunk.size));
        for (const ImageView& volume : volumes) {
            std::ranges::transform(sums, volume.cropped(chunk).values(), sums.begin(), std::plus{});
        }
        std::vector<float> means(sums.size());
        std::ranges::transform(sums, means.begin(), [&](double sum) {
            return static_cast<float>(sum / static_cast<double>(volumes.size()));
        });
        mean.write(linear_index(chunk.start, first.size()), std::span<const float>(means));
    }
    return mean;
}

}  // namespace chasm::pipeline
