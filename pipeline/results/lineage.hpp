#pragma once

// Which files of an output folder are stale: made from something else than what lies there now, or
// with other settings than the last run's. It needs no input file, and no revision of this build.

#include <map>
#include <set>

#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// Each stale file, with the reason.
using StaleFiles = std::map<std::filesystem::path, std::string>;

/// Among the `intact` artifacts, which alone are opened, and the cases' label images. Cases that
/// the record does not have, and the other design's models, are left over and not judged.
StaleFiles stale_artifacts(const std::filesystem::path& output, const std::optional<Record>& record,
                           const std::set<std::filesystem::path>& intact);

/// Among the tables, the report and stability/. `labelled` has the tallies of the cases that have
/// not failed; null if any of their labels is stale or missing.
StaleFiles stale_summaries(const std::filesystem::path& output, const Record* labelled);

/// What a case's status remembers of its habitats.nii.gz, if made from those labels and forms.
std::array<std::string, 2> label_image_state(const std::filesystem::path& folder,
                                             const std::string& labels_fingerprint,
                                             const io::NiftiForms& forms);

/// Whether a case's habitats.nii.gz or confidence.nii.gz is as chasm wrote it.
bool is_own_label_image(const std::filesystem::path& path, const Remembered& remembered);

}  // namespace chasm::pipeline
