#pragma once

// Each stage is a cache around a step of habitat/: it reads artifacts, which the study has found
// intact and current, calls the step, and stores the result.

#include "habitat/predict.hpp"
#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/run.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

/// Writes features.h5, or directions.h5 with `keep_directions`.
void compute_features(Run& run, const Case& subject, CaseImages&& images,
                      const Provenance& provenance, const std::function<void()>& before_commit);

/// Gives the warnings of compute_features() at little cost.
void warn_as_features_would(Run& run, const Case& subject, CaseImages&& images);

/// Writes features.h5 from directions.h5.
void average_directions(Run& run, const Case& subject, const Provenance& provenance);

/// With the inputs and the fingerprint of its features.h5.
struct TrainingCase {
    const Case* subject;
    std::string inputs;
    std::string fingerprint;
};

/// Writes som.h5 into `folder` from the cases' features.
void train_map(Run& run, const std::vector<TrainingCase>& cases,
               const std::filesystem::path& folder, const Provenance& provenance);

/// Writes som.h5 into `folder` from what `train` returns.
void store_map(Run& run, const std::filesystem::path& folder, const Provenance& provenance,
               const std::function<StoredMap(const habitat::Context&)>& train);

/// Writes model.h5 from som.h5.
void cluster_units(Run& run, const std::filesystem::path& folder, const Provenance& provenance);

using Labeller =
    std::function<habitat::Labels(const habitat::CaseFeatures&, const habitat::Context&)>;

/// Writes habitats.h5.
void label_case(Run& run, const Case& subject, const Labeller& labeller,
                const Provenance& provenance);

/// Writes habitats.nii.gz from habitats.h5.
void write_label_image(const std::filesystem::path& folder, const io::NiftiForms& forms);

}  // namespace chasm::pipeline
