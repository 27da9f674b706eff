#pragma once

#include "habitat/study.hpp"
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
    /// In a box of the grid that holds them all; see habitat::Store::labels().
    habitat::Labels labels(const Box& box, bool by_row) const;

    /// See habitat::Store::description(). Format 1's needs the features.h5 beside it to be whole.
    habitat::Description description(const habitat::Store::TakeLesion& take_lesion = {}) const;
    /// Only what its /summary has.
    habitat::Description summary() const;

private:
    /// /summary without its lesions. `take_lesion` may be empty.
    Json parse(const std::function<void(const Json&)>& take_lesion) const;

    ArtifactReader artifact_;
    Grid grid_;
};

}  // namespace chasm::pipeline
