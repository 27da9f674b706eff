#include <fmt/format.h>

#include <sstream>

#include "pipeline/artifacts/examine.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/results/export.hpp"

namespace chasm::cli {
namespace {

std::vector<std::string> export_formats() {
    return {"nifti", "nrrd", "png", "csv"};
}

void export_file(const Arguments& arguments) {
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
         {"--output", "DIR", "The folder for the files", Takes::one, true},
         {"--format", "FORMAT",
          "By default nifti, or csv for a map's units; nrrd adds a Slicer segmentation, and "
          "png overlays",
          Takes::one, false, export_formats()},
         {"--features", "NAMES", "Only these features, with commas between them; repeatable",
          Takes::many},
         {"--working-grid", "",
          "Keeps the grid that features were computed on, instead of the input image's",
          Takes::nothing},
         {"--force", "", "Replaces files in that folder that have other content", Takes::nothing}},
        export_file};
}

}  // namespace chasm::cli
