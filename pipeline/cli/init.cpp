#include <fmt/format.h>

#include "io/text.hpp"
#include "pipeline/cli/advice.hpp"
#include "pipeline/cli/study_options.hpp"
#include "pipeline/config/documents.hpp"
#include "pipeline/config/pyradiomics.hpp"
#include "pipeline/console.hpp"
#include "pipeline/discovery/discovery.hpp"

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

void print_cohort(const Arguments& arguments) {
    if (arguments.has("--schema") || arguments.has("--recipe") ||
        arguments.has("--from-pyradiomics")) {
        throw UsageError("--cases prints a table, and no config; give the other option by itself");
    }
    const std::string folder = arguments.text("--cases");
    if (std::error_code absent; !std::filesystem::is_directory(folder, absent)) {
        throw UsageError(is_cohort_table(folder)
                             ? fmt::format("{} is a table already: chasm run {} --output results",
                                           folder, shell_word(folder))
                             : folder + " is no folder; name the one that holds the patients");
    }
    pipeline::discovery::Wishes wishes{{}, arguments.text("--mask"), arguments.all("--label")};
    for (const pipeline::Json& name : pipeline::listed_names(arguments.text("--channels"))) {
        wishes.channels.push_back(io::lower_case(name.get<std::string>()));
    }
    const pipeline::discovery::CohortDraft draft = draft_cohort(folder, wishes);
    fmt::print("{}", draft.table);
    for (const std::string& text : draft.left_out) {
        pipeline::say("left out: " + text);
    }
    for (const std::string& text : draft.notes) {
        pipeline::say("note: " + text);
    }
}

}  // namespace

Command init_command() {
    return {
        "init",
        "Prints a cohort table for a folder of patients, or a config with every default",
        {{"--cases", "DIR",
          "Prints the table of the patients in this folder: one folder each, nnU-Net's layout, or "
          "a DICOM export"},
         {"--channels", "NAMES",
          "With --cases: takes these, as in ct,pet. The first sets the grid."},
         {"--mask", "TEXT", "With --cases: takes only masks whose path has this in it"},
         {"--label", "LABEL",
          "With --cases: the masks' label or structure, or all to join them; repeatable",
          Takes::many},
         {"--schema", "", "Prints the config's JSON Schema instead, for editors", Takes::nothing},
         {"--from-pyradiomics", "PARAMS.yaml",
          "Prints the config that matches a PyRadiomics parameter file instead, or names each "
          "setting that it cannot match"},
         recipe_option()},
        [](const Arguments& arguments) {
            if (arguments.has("--cases")) {
                print_cohort(arguments);
                return;
            }
            for (const std::string option : {"--channels", "--mask", "--label"}) {
                if (arguments.has(option)) {
                    throw UsageError(option + " has no effect without --cases; add that");
                }
            }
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
