#pragma once

// som.h5, and model.h5, which holds all of it and the habitats too.

#include <set>

#include "habitat/fit.hpp"
#include "pipeline/artifacts/artifact.hpp"

namespace chasm::pipeline {

struct StoredMap : habitat::Map {
    /// The fingerprints of the training cases' features, one after another.
    std::string trained_on;
};

void write_map(ArtifactWriter& artifact, const StoredMap& map);
StoredMap read_map(const ArtifactReader& artifact);

void write_habitats(ArtifactWriter& artifact, const StoredMap& map,
                    const clustering::Habitats& habitats);
clustering::Habitats read_habitats(const ArtifactReader& artifact, const StoredMap& map);

struct StoredModel {
    StoredMap map;
    clustering::Habitats habitats;
    std::string fingerprint;
    /// The parts of `trained_on`.
    std::set<std::string> training_cases = {};
    /// As it records them.
    Json settings = {};
};

StoredModel read_model(const std::filesystem::path& path);

}  // namespace chasm::pipeline
