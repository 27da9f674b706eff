#pragma once

#include "habitat/case_features.hpp"
#include "habitat/features.hpp"

namespace chasm::habitat {

/// A case's features as scaling takes them: each within its FeatureFacts::ceiling.
class CappedFeatures final : public CaseFeatures {
public:
    CappedFeatures(SharedFeatures features, const std::vector<Column>& columns)
        : features_(std::move(features)), width_(columns.size()) {
        for (std::size_t column = 0; column < width_; ++column) {
            if (const double ceiling = columns[column].facts().ceiling; std::isfinite(ceiling)) {
                ceilings_.emplace_back(column, static_cast<float>(ceiling));
            }
        }
    }

    void read_rows(int direction, std::int64_t first, std::span<float> rows) const override {
        features_->read_rows(direction, first, rows);
        for (const auto& [column, ceiling] : ceilings_) {
            for (std::size_t at = column; at < rows.size(); at += width_) {
                rows[at] = std::min(rows[at], ceiling);
            }
        }
    }
    gpu::SharedRows card_rows() const override {
        return ceilings_.empty() ? features_->card_rows() : nullptr;
    }

    const FeatureLayout& layout() const override { return features_->layout(); }
    std::vector<float> read_fused(std::int64_t first, std::int64_t count) const override {
        return features_->read_fused(first, count);
    }
    std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const override {
        return features_->read_voxels(first, count);
    }
    std::vector<std::int32_t> read_levels(int channel, std::int64_t first,
                                          std::int64_t count) const override {
        return features_->read_levels(channel, first, count);
    }
    std::vector<float> read_picture_slice(int channel, int slice) const override {
        return features_->read_picture_slice(channel, slice);
    }
    Volume<float> read_picture(int channel, const Box& box) const override {
        return features_->read_picture(channel, box);
    }

private:
    SharedFeatures features_;
    std::size_t width_;
    std::vector<std::pair<std::size_t, float>> ceilings_;
};

}  // namespace chasm::habitat
