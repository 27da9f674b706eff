#pragma once

// features.h5 and directions.h5, which differ in an axis of /features and in /steps.

#include "habitat/box_walker.hpp"
#include "habitat/case_features.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/clock.hpp"

namespace chasm::pipeline {

using habitat::FeatureLayout;

using habitat::InputPicture;

class FeatureWriter final : public habitat::FeatureSink {
public:
    FeatureWriter(const std::filesystem::path& path, const Provenance& provenance,
                  habitat::Keep keep = habitat::Keep::on_host)
        : artifact_(path, provenance), keep_(keep) {}

    void begin(const FeatureLayout& layout) override;
    void write_rows(int direction, std::int64_t first, std::span<const float> rows) override;
    void write_fused(std::int64_t first, std::span<const float> rows) override;
    void write_voxels(std::int64_t first, std::span<const std::int64_t> indices) override;
    void write_levels(int channel, std::int64_t first,
                      std::span<const std::int32_t> levels) override;
    void write_picture_slice(int channel, int slice, std::span<const float> values) override;
    void write_input_region(const habitat::InputRegion& region) override {
        artifact_.write_input_region(region);
    }
    void write_input_picture(const InputPicture& picture) override;
    void write_courses(const std::vector<habitat::TimeCourse>& courses) override;
    habitat::Keep keeps() const override { return keep_; }
    void write_card_rows(const gpu::SharedRows& rows) override { card_rows_ = rows; }
    void commit() {
        const Timer timer;
        artifact_.commit();
    }

    const FeatureLayout& layout() const { return layout_; }
    const gpu::SharedRows& card_rows() const { return card_rows_; }

private:
    template <class T>
    void write(const char* name, const io::Shape& start, std::span<const T> values) {
        const Timer timer;
        artifact_.file().write_part(name, start, values);
    }

    ArtifactWriter artifact_;

    habitat::Keep keep_;
    gpu::SharedRows card_rows_;
    FeatureLayout layout_;
};

class FeatureReader final : public habitat::CaseFeatures {
public:
    /// Any rows on a card must be this file's.
    FeatureReader(const std::filesystem::path& path, Kind kind, gpu::SharedRows on_card = nullptr);

    const ArtifactReader& artifact() const { return artifact_; }
    const FeatureLayout& layout() const override { return layout_; }

    void read_rows(int direction, std::int64_t first, std::span<float> rows) const override;
    std::vector<std::int64_t> read_voxels(std::int64_t first, std::int64_t count) const override;
    std::vector<std::int32_t> read_levels(int channel, std::int64_t first,
                                          std::int64_t count) const override;
    std::vector<float> read_picture_slice(int channel, int slice) const override;
    Volume<float> read_picture(int channel, const Box& box) const override;
    std::vector<float> read_fused(std::int64_t first, std::int64_t count) const override;
    habitat::InputRegion read_input_region() const override {
        return artifact_.read_input_region();
    }
    InputPicture read_input_picture() const override;
    std::vector<habitat::TimeCourse> read_courses() const override;
    gpu::SharedRows card_rows() const override { return card_rows_; }

private:
    template <class T>
    void read(const char* name, const io::Shape& start, std::span<T> values) const {
        const Timer timer;
        artifact_.file().read_part(name, start, values);
    }

    ArtifactReader artifact_;

    gpu::SharedRows card_rows_;
    FeatureLayout layout_;
};

}  // namespace chasm::pipeline
