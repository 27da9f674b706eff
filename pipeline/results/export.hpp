#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace chasm::pipeline {

enum class ExportFormat : std::uint8_t { nifti, nrrd, png, csv };

struct ExportRequest {
    std::filesystem::path artifact;
    std::filesystem::path output;
    ExportFormat format = ExportFormat::nifti;
    /// Empty: all.
    std::vector<std::string> features;
    /// The grid that features were computed on, instead of the input image's.
    bool working_grid = false;
    /// Replaces files that have other content.
    bool force = false;
};

/// Exports an artifact, or the features and labels of each case of a study into a folder of its
/// own, and returns the files. Throws UsageError, with nothing changed, where one would be
/// replaced.
std::vector<std::filesystem::path> export_files(const ExportRequest& request);

}  // namespace chasm::pipeline
