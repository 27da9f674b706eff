#pragma once

// Fills a record with the tallies, trust figures and warnings that follow from labels. They are
// never stored, so a resumed run has a fresh one's.

#include "pipeline/artifacts/map_file.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// `folder` has the case's current habitats.h5, from features with that fingerprint.
void judge_case(Record& record, const std::string& id, const std::filesystem::path& folder,
                const StoredModel& model, const habitat::Settings& settings);

/// For the cases that share the model, once each is judged.
void judge_cohort(Record& record, const StoredModel& model);

/// Labels from elsewhere are only counted.
void tally_described(Record& record, const std::string& id, const std::filesystem::path& folder);

}  // namespace chasm::pipeline
