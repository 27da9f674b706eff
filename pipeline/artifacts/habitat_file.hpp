#pragma once

#include "habitat/describe.hpp"
#include "pipeline/artifacts/artifact.hpp"

namespace chasm::pipeline {

/// Fills habitats.h5 but for its summary. `features` are those that were labelled.
void write_labels(ArtifactWriter& artifact, const habitat::Labels& labels,
                  const habitat::CaseFeatures& features);

void write_summary(ArtifactWriter& artifact, const habitat::Description& description);

/// As /summary spells it, which the report's scripts read too.
Json to_json(const habitat::RegionSummary& summary);

/// Reads habitats.h5.
class HabitatReader {
public:
    explicit HabitatReader(const std::filesystem::path& path);

    const ArtifactReader& artifact() const { return artifact_; }
    const Grid& grid() const { return grid_; }
    /// `box` lies in the grid.
    Volume<std::uint8_t> read_labels(const Box& box) const;
    /// Its lesions are not kept, but handed over one by one.
    habitat::Description description(
        const std::function<void(const habitat::RegionSummary&)>& take_lesion = {}) const;
    /// 0 outside the region. Nothing unless the method gives one.
    std::optional<Volume<float>> read_confidence(const Box& box) const;
    bool has_confidence() const { return artifact_.file().has("/confidence"); }
    /// Of the region's voxels from the `first` on.
    void read_confidence(std::int64_t first, std::span<float> values) const {
        artifact_.file().read_part("/confidence", {first}, values);
    }
    /// From 1, with 0 outside. Nothing if it has none.
    std::optional<Volume<std::int32_t>> read_supervoxels(const Box& box) const;
    /// Its region holds the labels of `box`, which must hold them all.
    habitat::Overlay overlay(const Box& box) const;

private:
    template <class T>
    std::optional<Volume<T>> read_in_box(const std::string& name, const Box& box, T added) const;

    ArtifactReader artifact_;
    Grid grid_;
};

}  // namespace chasm::pipeline
