#pragma once

// som.h5, and model.h5, which holds all of it, the habitats, and what it takes to travel alone.

#include "habitat/fit.hpp"
#include "pipeline/artifacts/artifact.hpp"

namespace chasm::pipeline {

/// Its `settings` are not read: a config gives them.
struct StoredModel : habitat::Model {
    /// GCC 12 destroys an aggregate's base twice if a later member throws.
    explicit StoredModel(habitat::Model model = {}, Provenance made = {}, std::string own = {},
                         std::string features = {})
        : habitat::Model(std::move(model)),
          provenance(std::move(made)),
          fingerprint(std::move(own)),
          trained_on(std::move(features)) {}

    Provenance provenance;
    /// As it was read; empty for a new one.
    std::string fingerprint;
    /// The fingerprints of the training cases' features, one after another.
    std::string trained_on;
    /// See captions_of(). Like `training` and `profile`, they enter no fingerprint.
    Json captions = Json::object();
};

/// A som.h5 or a model.h5, as its provenance says. With an empty path it returns the bytes.
std::string write_model(const std::filesystem::path& path, const StoredModel& model);

StoredModel read_model(const ArtifactReader& artifact);

inline StoredModel read_model(const std::filesystem::path& path, Kind kind = Kind::model) {
    return read_model(ArtifactReader(path, kind));
}

/// All of a model.h5 that its fingerprint does not cover.
Json travel_notes(const StoredModel& model);

}  // namespace chasm::pipeline
