#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/stability/stability.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::cli {
namespace {

void report_stability(Arguments arguments) {
    for (const std::string key : {"repeats", "noise", "shift"}) {
        if (arguments.has("--" + key)) {
            arguments.values["--set"].push_back(
                fmt::format("stability.{}={}", key, arguments.text("--" + key)));
        }
    }
    pipeline::Config config = config_from(arguments);
    if (pipeline::work_in(config.output) == pipeline::Work::applying) {
        arguments.values["MODEL"] = {(config.output / "model.h5").string()};
        pipeline::say(fmt::format(
            "{} holds the results of chasm apply, so its model labels the perturbed images",
            config.output.string()));
        config = config_from(arguments);
    }
    pipeline::require_one_device(config);
    const pipeline::Stability outcome =
        pipeline::measure_stability(config, arguments.text("MODEL"));
    for (const auto& [kind, result] : outcome.summary["perturbations"].items()) {
        std::string dice;
        for (const pipeline::Json& value : result["dice"]) {
            dice += value.is_number() ? fmt::format(" {:.2f}", value.get<double>()) : " -";
        }
        const std::string over_cases =
            result["cases"].size() < 2
                ? ""
                : fmt::format(" {} (the median case has {:.3f})",
                              outcome.summary["pooled"] == true ? "with all cases' voxels pooled"
                                                                : "as the cases' mean",
                              result["median_adjusted_rand_index"].get<double>());
        fmt::print("{}: adjusted Rand index {:.3f}{}, Dice of each habitat{}\n", kind,
                   result["adjusted_rand_index"].get<double>(), over_cases, dice);
    }
    if (const pipeline::Json split = outcome.summary.value("split", pipeline::Json());
        split.contains("not_measured")) {
        fmt::print("split: not measured, because {}\n", split["not_measured"].get<std::string>());
    } else if (!split.is_null()) {
        fmt::print(
            "split: adjusted Rand index {:.3f} as the cases' mean, and {:.3f} on matched noise\n",
            split["adjusted_rand_index"].get<double>(),
            split["matched_noise"]["adjusted_rand_index"].get<double>());
    }
    fmt::print(
        "Largest habitat's share: {:.2f}\n\n{}\n\nResults are in {}; cases.csv there has each "
        "case's figures\n",
        outcome.summary["largest_share"].get<double>(),
        fmt::join(outcome.summary["verdict"].get<std::vector<std::string>>(), "\n"),
        (config.output / "stability").string());
    if (!outcome.failure.empty()) {
        throw Error(outcome.failure);
    }
}

}  // namespace

Command stability_command() {
    const std::vector<Option> own{
        {"--repeats", "N", "Short for --set stability.repeats=N"},
        {"--noise", "DEVIATION", "Short for --set stability.noise=DEVIATION"},
        {"--shift", "VOXELS", "Short for --set stability.shift=VOXELS"}};
    return {"stability",
            "Repeats a study on perturbed images, and reports how well the habitats agree",
            study_options() + own, report_stability};
}

}  // namespace chasm::cli
