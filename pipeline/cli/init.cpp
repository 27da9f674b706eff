#include <fmt/format.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/config/documents.hpp"
#include "pipeline/config/pyradiomics.hpp"
#include "pipeline/console.hpp"

namespace chasm::cli {
namespace {

void print_translation(const Arguments& arguments) {
    if (arguments.has("--schema") || arguments.has("--recipe")) {
        throw UsageError("--from-pyradiomics takes no --schema or --recipe; leave that out");
    }
    const std::string file = arguments.text("--from-pyradiomics");
    const std::string yaml = pipeline::read_parameters(file);
    pipeline::Translation translation =
        in_context(file, [&] { return translate_pyradiomics(yaml, pipeline::Purpose::study); });
    translation.config["cases"] = {
        {{"id", "p01"}, {"image", "p01/ct.nii.gz"}, {"mask", "p01/mask.nii.gz"}}};
    fmt::print("{}", pipeline::pretty(translation.config));
    for (const std::string& note : translation.notes) {
        pipeline::say("note: " + note);
    }
}

}  // namespace

Command init_command() {
    return {
        "init",
        "Prints a config with every default",
        {{"--schema", "", "Prints the config's JSON Schema instead, for editors", Takes::nothing},
         {"--from-pyradiomics", "PARAMS.yaml",
          "Prints the config that matches a PyRadiomics parameter file instead, or names each "
          "setting that it cannot match"},
         recipe_option()},
        [](const Arguments& arguments) {
            if (arguments.has("--from-pyradiomics")) {
                print_translation(arguments);
                return;
            }
            if (arguments.has("--schema") && arguments.has("--recipe")) {
                throw UsageError("all recipes have one schema; leave --recipe out");
            }
            fmt::print("{}", arguments.has("--schema")
                                 ? pipeline::json_schema()
                                 : pipeline::default_config(arguments.has("--recipe")
                                                                ? arguments.text("--recipe")
                                                                : "adaptive"));
        }};
}

}  // namespace chasm::cli
