#include <fmt/format.h>

#include <sstream>

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/results/export.hpp"

namespace chasm::cli {
namespace {

std::vector<std::string> export_formats() {
    return {"nifti", "nrrd", "png", "csv", "seg", "rtstruct"};
}

void export_file(const Arguments& arguments) {
    const bool is_dicom =
        arguments.text("--format") == "seg" || arguments.text("--format") == "rtstruct";
    for (const char* option :
         is_dicom ? std::vector{"--features", "--working-grid"} : std::vector{"--source"}) {
        if (arguments.has(option)) {
            throw UsageError(fmt::format("{} has no effect with this --format; remove it", option));
        }
    }
    if (is_dicom) {
        run_in_python(arguments);
        return;
    }
    if (!arguments.has("--output")) {
        throw UsageError("--output is required; name the folder for the files");
    }
    pipeline::ExportRequest request{
        arguments.text("ARTIFACT"),
        arguments.text("--output"),
        static_cast<pipeline::ExportFormat>(arguments.choice("--format", export_formats())),
        {},
        arguments.has("--working-grid"),
        arguments.has("--force")};
    const bool is_study = std::filesystem::is_directory(request.artifact);
    if (!arguments.has("--format") && !is_study) {
        const pipeline::Kind kind = pipeline::require_intact(request.artifact);
        request.format = kind == pipeline::Kind::som || kind == pipeline::Kind::model
                             ? pipeline::ExportFormat::csv
                             : request.format;
    }
    for (const std::string& list : arguments.all("--features")) {
        std::istringstream names(list);
        for (std::string name; std::getline(names, name, ',');) {
            request.features.push_back(name);
        }
    }
    for (const std::filesystem::path& path : pipeline::export_files(request)) {
        fmt::print("{}\n", path.string());
    }
}

}  // namespace

Command export_command() {
    return {
        "export",
        "Writes a study's or an artifact's maps, labels or units in common formats",
        {{"ARTIFACT", "",
          "An .h5 artifact, or a study's folder for the maps and labels of each case", Takes::one,
          true},
         {"--output", "DIR",
          "The folder for the files. Without it, seg and rtstruct go into dicom_export in the "
          "study's folder."},
         {"--format", "FORMAT",
          "By default nifti, or csv for a map's units; nrrd adds a Slicer segmentation, and "
          "png overlays. seg and rtstruct are DICOM, name the patient, and need the wheel.",
          Takes::one, false, export_formats()},
         {"--features", "NAMES", "Only these features, with commas between them; repeatable",
          Takes::many},
         {"--source", "DIR",
          "For seg and rtstruct: a folder that holds the DICOM series, if they have moved"},
         {"--working-grid", "",
          "Keeps the grid that features were computed on, instead of the input image's",
          Takes::nothing},
         {"--force", "", "Replaces files in that folder that have other content", Takes::nothing}},
        export_file};
}

}  // namespace chasm::cli
