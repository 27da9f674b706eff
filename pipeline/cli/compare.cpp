#include <fmt/format.h>

#include "io/image_writer.hpp"
#include "pipeline/cli/tool_options.hpp"
#include "pipeline/compare/studies.hpp"
#include "pipeline/console.hpp"
#include "pipeline/own_files.hpp"

namespace chasm::cli {
namespace {

void write_comparison(const std::filesystem::path& folder, const pipeline::ComparedLabels& compared,
                      const std::vector<std::string>& inputs) {
    const auto write = [&]<class T>(const char* name, const Volume<T>& values) {
        refuse_to_replace(folder / name, inputs);
        const pipeline::KeptFile kept(folder / name, false);
        io::write_image<T>(folder / name, compared.pair.grid, values.values(), {compared.forms});
    };
    write("change.nii.gz", change_map(compared.pair, compared.matching));
    write("matched.nii.gz", matched_labels(compared.pair, compared.matching));
}

void print_comparison(const Arguments& arguments) {
    const std::array<std::filesystem::path, 2> paths{arguments.text("A"), arguments.text("B")};
    const std::vector<std::string> scans = arguments.all("--images");
    const std::filesystem::path output = arguments.text("--output");
    const bool same_model = arguments.has("--same-model");
    std::vector<std::string> inputs = scans;
    for (const std::filesystem::path& path : paths) {
        inputs.push_back(path.string());
    }
    pipeline::Listener listener;
    const habitat::Context context = pipeline::Machine::host({}).context(listener);
    const auto studies = std::ranges::count_if(paths, pipeline::is_study_folder);
    if (studies == 1 || (studies == 2 && !scans.empty())) {
        throw UsageError(
            fmt::format("{}; for one case of a study, name its cases/ID/habitats.nii.gz",
                        studies == 1 ? "one is a study and the other is not"
                                     : "--images is for two label images"));
    }
    pipeline::Json figures;
    if (studies == 2) {
        const auto write = [&](const std::string& id, const pipeline::ComparedLabels& own) {
            write_comparison(output / id, own, inputs);
        };
        figures = output.empty() ? pipeline::compare_studies(paths, same_model, {}, context)
                                 : pipeline::compare_studies(paths, same_model, write, context);
    } else {
        std::vector<pipeline::GivenImage> images;
        std::ranges::transform(scans, std::back_inserter(images),
                               [](const std::string& own) { return std::filesystem::path(own); });
        const pipeline::ComparedLabels compared =
            pipeline::compare_labels({paths[0], paths[1]}, images, same_model, context);
        if (!output.empty()) {
            write_comparison(output, compared, inputs);
        }
        figures = compared.figures;
    }
    fmt::print("{}", pipeline::pretty(figures));
}

}  // namespace

Command compare_command() {
    return {
        "compare",
        "Prints how well two label images, or two studies, agree",
        {{"A", "", "A label image in any mask format, or a study's folder", Takes::one, true},
         {"B", "", "Another, such as a rescan's, a second reader's or another tool's", Takes::one,
          true},
         {"--same-model", "",
          "Takes the labels as they are, and does not match them by their overlap", Takes::nothing},
         {"--images", "A_IMAGE B_IMAGE",
          "The scans that the label images were made on; the second is first registered rigidly",
          Takes::two},
         {"--output", "DIR",
          "Also writes a map of the change, and B's matched labels, on A's grid"}},
        print_comparison};
}

}  // namespace chasm::cli
