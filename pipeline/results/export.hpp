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
};

/// Writes an artifact's content in other formats, and returns the files' paths.
std::vector<std::filesystem::path> export_artifact(const ExportRequest& request);

/// Likewise the maps and labels of each case of a study's folder, into a folder for each.
std::vector<std::filesystem::path> export_study(const ExportRequest& request);

}  // namespace chasm::pipeline
