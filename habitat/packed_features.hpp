#pragma once

#include "core/mosaic.hpp"
#include "habitat/case_features.hpp"

namespace chasm::habitat {

/// A case's features as if its lesions lay together, in a smaller picture. Voxels that were over
/// twice the margin apart along an axis stay so. Within a slice, its rows are then not in raster
/// order. The features must outlive it.
class PackedFeatures final : public CaseFeatures {
public:
    PackedFeatures(const CaseFeatures& features, Index3 margin);

    /// From the original picture to this one.
    const Mosaic& mosaic() const { return mosaic_; }

    const FeatureLayout& layout() const override { return layout_; }
    std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const override;
    std::vector<float> read_picture_slice(int channel, int slice) const override;
    Volume<float> read_picture(int channel, const Box& box) const override;

    void read_rows(int direction, std::int64_t first, std::span<float> rows) const override {
        features_.read_rows(direction, first, rows);
    }
    std::vector<float> read_fused(std::int64_t first, std::int64_t count) const override {
        return features_.read_fused(first, count);
    }
    std::vector<std::int32_t> read_levels(int channel, std::int64_t first,
                                          std::int64_t count) const override {
        return features_.read_levels(channel, first, count);
    }
    gpu::SharedRows card_rows() const override { return features_.card_rows(); }

private:
    const CaseFeatures& features_;
    FeatureLayout layout_;
    Mosaic mosaic_;
};

}  // namespace chasm::habitat
