#pragma once

// Joins the mappers of all families, channels and scales into rows of features.

#include "core/buffer.hpp"
#include "core/mosaic.hpp"
#include "habitat/features.hpp"
#include "habitat/prepare.hpp"

namespace chasm::habitat {

/// What a case's features are computed from.
struct FeatureSources {
    struct OfChannel {
        windowing::LevelImage levels;
        Volume<double> values;
        std::vector<windowing::Window> scales;
        double energy_shift = 0;
    };

    /// Takes the case's values. Throws one Error for all channels that cannot get levels.
    FeatureSources(PreparedCase& subject, const Settings& settings, const Context& context);

    std::vector<OfChannel> channels;
    /// From the prepared case's box, which starts there in the working grid, to the values.
    Mosaic mosaic;
    Index3 prepared_start;
    /// The region, in the box that the widest window reaches, and where that starts in the values.
    Mask region;
    Index3 start_in_values;
    double voxel_mm3 = 1;
};

/// Computes some columns side by side. The sources must outlive it.
class ColumnMapper {
public:
    /// With a direction, for that one instead of the mean of all.
    ColumnMapper(const FeatureSources& sources, const std::vector<Column>& columns,
                 std::optional<int> direction, const Execution& execution);

    /// A row for each region voxel of the box: at the start of `place`, or without one in a
    /// buffer that is valid until the next call.
    std::span<const float> compute(const Box& box, std::span<float> place = {});

    /// The same into a table on the card too, from row `first` on; without `to_host`, only there.
    /// Throws OutOfMemory if that leaves too little to compute with.
    std::span<const float> compute(const Box& box, std::span<float> place, gpu::Rows& card,
                                   std::int64_t first, bool to_host);

private:
    /// The columns of one family at one scale of one channel.
    struct Block {
        std::vector<int> features;
        std::vector<std::size_t> columns;
        std::unique_ptr<windowing::FeatureMapper> mapper;
    };

    std::span<float> room_for(std::size_t voxels, std::span<float> place);
    /// Puts `part_` into the block's columns.
    void spread(const Block& block, std::span<float> rows) const;

    const Mask& region_;
    std::size_t columns_;
    std::vector<Block> blocks_;
    Buffer<float> part_;
    Buffer<float> rows_;
};

}  // namespace chasm::habitat
