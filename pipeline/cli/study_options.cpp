#include "pipeline/cli/study_options.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include <fmt/ranges.h>
#include "habitat/thresholds.hpp"
#include "pipeline/cli/advice.hpp"
#include "pipeline/compare/studies.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/study/apply.hpp"
#include "pipeline/study/describe.hpp"
#include "pipeline/study/stored_results.hpp"

namespace chasm::cli {
namespace {

using namespace pipeline;

Request request_from(const Arguments& arguments) {
    if (arguments.has("--until") && arguments.has("--only")) {
        throw UsageError("--until and --only exclude each other; give one");
    }
    const std::vector<std::string> names(stage_names.begin(), stage_names.end());
    Request request;
    if (arguments.has("--only")) {
        request.stages.first = request.stages.last =
            static_cast<Stage>(arguments.choice("--only", names));
    } else if (arguments.has("--until")) {
        request.stages.last = static_cast<Stage>(arguments.choice("--until", names));
    }
    request.cases = arguments.all("--case");
    request.force = arguments.has("--force");
    request.dry_run = arguments.has("--dry-run");

    return request;
}

void print_verdict(const std::optional<habitat::Trust>& trust) {
    if (trust && trust->found) {
        fmt::print(
            "Verdict: {}. {}\n",
            verdict_text(*trust->found, static_cast<int>(trust->habitat_rim_shares.size())),
            std::isnan(trust->split_agreement)
                ? "Odd and even slices have no borders to compare."
                : fmt::format("Odd and even slices agree at {:.2f}, where noise gives about 0.",
                              trust->split_agreement));
    }
}

void print_cuts(const Record& record) {
    const Config& config = record.config;
    if (config.method.method != habitat::Method::thresholds || record.per_case() || !record.trust) {
        return;
    }
    const std::vector<std::string> units = shape_of(record).units;
    const auto cuts = cuts_of(config.model ? *config.model : *StoredResults(record).model(0));
    for (std::size_t channel = 0; channel < cuts.size(); ++channel) {
        if (const std::string& name = config.method.channels[channel].name;
            !cuts[channel].empty()) {
            fmt::print("{} is cut at {:.5g}{}{}\n", name.empty() ? "The image" : name,
                       fmt::join(cuts[channel], " and "), units[channel].empty() ? "" : " ",
                       units[channel]);
        }
    }
}

void print_summary(const Config& config, const Request& request, const Outcome& outcome) {
    const Record& record = outcome.record;
    for (const CaseStatus& status : record.cases) {
        if (status.tally && status.failure.empty()) {
            std::string line =
                fmt::format("{}{}{}: {} voxels", status.id, status.is_test ? " (test)" : "",
                            status.was_trained_on ? " (the model was trained on it)" : "",
                            status.tally->voxels);
            int habitat = 0;
            line += status.tally->divides_noise ? ", no spatial structure" : "";
            for (const std::int64_t voxels : status.tally->divides_noise
                                                 ? std::vector<std::int64_t>{}
                                                 : status.tally->habitat_voxels) {
                const std::string name = habitat_name(record.config, ++habitat);
                line += fmt::format(
                    ", habitat {}{} {:.1f}%", habitat, name.empty() ? "" : " (" + name + ")",
                    100 * static_cast<double>(voxels) / static_cast<double>(status.tally->voxels));
            }
            fmt::print("{}\n", line);
            print_verdict(status.trust);
        }
    }
    print_verdict(record.trust);
    print_cuts(record);
    if (record.trust &&
        std::ranges::any_of(config.method.channels, &habitat::Channel::center_cases)) {
        fmt::print(
            "Each habitat is relative to its own lesion's median, so its values differ between "
            "cases\n");
    }
    const bool reported = outcome.is_reported;
    if (!request.dry_run && (reported || record.state == State::done)) {
        fmt::print("Results are in {}{}\n", config.output.string(),
                   reported ? "; open " + (config.output / "report.html").string() : "");
    }
}

/// Without a name before an equals sign, all is the value.
std::pair<std::string, std::string> split_assignment(const std::string& text) {
    const std::size_t sign = text.find_first_of("=/");
    return sign != std::string::npos && text[sign] == '='
               ? std::pair(text.substr(0, sign), text.substr(sign + 1))
               : std::pair(std::string(), text);
}

Json images_from(const std::vector<std::string>& images) {
    const auto [first_name, first_file] = split_assignment(images.front());
    // A file may have the sign in its own name.
    if (std::error_code absent;
        images.size() == 1 &&
        (first_name.empty() || std::filesystem::exists(images.front(), absent))) {
        return {{"id", id_from_file(images.front())}, {"image", images.front()}};
    }
    Json entry{{"id", id_from_file(first_file)}};
    for (const std::string& image : images) {
        const auto [name, file] = split_assignment(image);
        if (name.empty()) {
            throw UsageError(fmt::format(
                "--image {}: each of several needs a name, as in --image ct=ct.nii.gz", image));
        }
        entry["images"].push_back({{name, file}});
    }
    return entry;
}

Json labels_given(const Arguments& arguments) {
    Json labels;
    for (const std::string& label : arguments.all("--label")) {
        labels.push_back(label_from_text(label));
    }
    return labels;
}

/// For CONFIG that is none, and for options that do not go with it.
void refuse_misplaced(const Arguments& arguments, bool is_table) {
    if (const std::filesystem::path model = arguments.text("MODEL");
        is_study_folder(model) && !model.empty()) {
        throw UsageError(fmt::format(
            "name the model in that folder: chasm apply {} {} --output applied",
            shell_word((model / "model.h5").string()), shell_word(arguments.text("CONFIG"))));
    }
    std::vector<std::string> paths{arguments.text("CONFIG")};
    paths.insert(paths.end(), arguments.has("--mask") ? 1 : 0, arguments.text("--mask"));
    const std::string command =
        arguments.command +
        (arguments.has("MODEL") ? " " + shell_word(arguments.text("MODEL")) : "");
    if (const std::string advice = advice_on(paths, command); !advice.empty()) {
        throw UsageError(advice);
    }
    for (const std::string option : {"--image", "--mask", "--series", "--volume", "--id", "--field",
                                     "--habitats", is_table ? "--relative-to" : "--label"}) {
        if (arguments.has(option)) {
            throw UsageError(fmt::format(
                "{0} has no effect with a {1}; set it in the {1}'s cases, or leave the {1} out",
                option, is_table ? "table" : "config"));
        }
    }
    if (is_table && !arguments.has("--output") && !arguments.has("--model") &&
        arguments.command != "check" &&
        std::ranges::count(overrides_from(arguments), "output", &Override::path) == 0) {
        throw UsageError(fmt::format("name a folder for the results: chasm {} {} --output results",
                                     command, shell_word(paths.front())));
    }
}

}  // namespace

Option set_option() {
    return {"--set", "KEY=VALUE", "Sets a config key, as in som.rows=30; repeatable", Takes::many};
}

Option recipe_option() {
    return {"--recipe", "NAME", "Starting values for the config's keys",
            Takes::one, false,  recipe_names()};
}

std::vector<Override> overrides_from(const Arguments& arguments) {
    const std::vector<std::string> assignments = arguments.all("--set");
    return {assignments.begin(), assignments.end()};
}

std::vector<Option> case_options() {
    return {{"--mask", "FILE", "The image's region; without it, the whole image"},
            {"--label", "LABEL",
             "The mask's label, segment or structure, by number or name, or all to join them; "
             "repeatable",
             Takes::many},
            {"--series", "UID", "The DICOM series, in a folder with several"},
            {"--volume", "N", "The volume of a 4D image, from 0"},
            {"--field", "NAME=VALUE",
             "Another field of the case, as in suv_weight_kg=70 or volume_dwi=1; repeatable",
             Takes::many}};
}

std::vector<Option> study_options() {
    return std::vector<Option>{
               {"CONFIG", "", "The study's JSON config, or just its cohort table, as CSV or .xlsx"},
               {"--image", "[NAME=]FILE",
                "An image or DICOM folder to analyze without a config; repeat it with names for "
                "channels",
                Takes::many},
               {"--id", "ID", "That case's id; without it, the name of the first image's file"}} +
           case_options() +
           std::vector<Option>{
               {"--output", "DIR", "The folder for results"},
               {"--relative-to", "DIR", "Where the config's paths start, in place of its folder"},
               recipe_option(),
               set_option()};
}

std::vector<Option> request_options(const std::vector<std::string>& stages) {
    return {{"--until", "STAGE", "Stops after this stage", Takes::one, false, stages},
            {"--only", "STAGE", "Runs this stage alone, from the artifacts before it", Takes::one,
             false, stages},
            {"--case", "ID",
             "Does only this case's own work, so that jobs can run side by side; repeatable",
             Takes::many},
            {"--force", "",
             "Runs the stages even where their results are current, and replaces another study's "
             "or command's",
             Takes::nothing},
            {"--dry-run", "", "Prints what would run and why, and writes nothing", Takes::nothing}};
}

Json case_from(const std::vector<std::string>& images, const Arguments& arguments) {
    Json entry = images_from(images);
    for (const std::string& assignment : arguments.all("--field")) {
        const auto [name, text] = split_assignment(assignment);
        if (name.empty()) {
            throw UsageError("--field: write NAME=VALUE, as in suv_weight_kg=70");
        }
        const bool is_number =
            name.starts_with("volume") || name.starts_with("baseline") || name.ends_with("label");
        entry[name] = is_number ? label_from_text(text)
                                : (name == "accept" ? listed_names(text) : Json(text));
    }
    for (const std::string field : {"id", "mask", "series", "habitats"}) {
        if (arguments.has("--" + field)) {
            entry[field] = arguments.text("--" + field);
        }
    }
    if (arguments.has("--label")) {
        entry["label"] = labels_given(arguments);
    }
    if (arguments.has("--volume")) {
        entry["volume"] = arguments.whole("--volume", 0, 0, 1 << 30);
    }
    return entry;
}

Config config_from(const Arguments& arguments, bool describes) {
    std::vector<Override> overrides = overrides_from(arguments);
    for (const std::string key : {"output", "recipe"}) {
        if (arguments.has("--" + key)) {
            overrides.emplace_back(key, arguments.text("--" + key));
        }
    }
    const std::string model = arguments.text(arguments.has("--model") ? "--model" : "MODEL");
    const auto read = [&](Json given, const std::filesystem::path& folder) {
        // chasm check writes nothing.
        if ((arguments.has("--model") ||
             (arguments.command == "check" && is_cohort_table(arguments.text("CONFIG")))) &&
            given.is_object()) {
            given.emplace("output", ".");
        }
        if (describes) {
            return describing_config(given, overrides, folder);
        }
        return model.empty() ? study_config(given, overrides, folder)
                             : applying_config(model, given, overrides, folder);
    };
    if (!arguments.has("CONFIG")) {
        if (!arguments.has("--image")) {
            throw UsageError(
                "name a config or a cohort table, as in chasm run cohort.csv --output results, or "
                "give "
                "--image and --mask; chasm init --cases FOLDER makes such a table");
        }
        if (arguments.has("--relative-to")) {
            throw UsageError("--relative-to has no effect without a config; remove it");
        }
        Config config =
            read({{"cases", Json::array({case_from(arguments.all("--image"), arguments)})}}, {});
        config.cohort.ids_from_files = !arguments.has("--id");
        return config;
    }
    const std::filesystem::path file = arguments.text("CONFIG");
    const bool is_table = is_cohort_table(file);
    refuse_misplaced(arguments, is_table);
    if (arguments.has("--label")) {
        overrides.emplace_back("label", labels_given(arguments));
    }
    // Paths on the command line are relative to the working folder, not to the config.
    for (Override& change : overrides) {
        if ((change.path == "output" || change.path == "cases") && change.value.is_string() &&
            change.value != "") {
            change.value = std::filesystem::absolute(path_from({}, change.value)).string();
        }
    }
    if (is_table) {
        return read({{"cases", std::filesystem::absolute(path_from({}, file.string())).string()}},
                    {});
    }
    const Json given = read_config_file(file);
    const std::filesystem::path folder = arguments.has("--relative-to")
                                             ? path_from({}, arguments.text("--relative-to"))
                                             : file.parent_path();
    return in_context(file.string(), [&] { return read(given, folder); });
}

void run_as_asked(const Arguments& arguments, bool describes) {
    Config config = config_from(arguments, describes);
    const Request request = request_from(arguments);
    const Outcome outcome = run_study(config, request);
    print_summary(config, request, outcome);
    if (!outcome.failure.empty()) {
        throw Error(outcome.failure);
    }
    if (config.is_classic_unasked && request.cases.empty()) {
        say(fmt::format("note: {}; try --recipe adaptive", classic_is_noise));
    }
}

}  // namespace chasm::cli
