#include <fmt/format.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/stability/stability.hpp"

namespace chasm::cli {
namespace {

void report_stability(Arguments arguments) {
    for (const std::string key : {"repeats", "noise", "shift"}) {
        if (arguments.has("--" + key)) {
            arguments.values["--set"].push_back(
                fmt::format("stability.{}={}", key, arguments.text("--" + key)));
        }
    }
    const pipeline::Config config = config_from(arguments);
    pipeline::require_one_device(config);
    const pipeline::Stability outcome = pipeline::measure_stability(config);
    for (const auto& [kind, result] : outcome.summary["perturbations"].items()) {
        std::string dice;
        for (const pipeline::Json& value : result["dice"]) {
            dice += value.is_number() ? fmt::format(" {:.2f}", value.get<double>()) : " -";
        }
        fmt::print("{}: adjusted Rand index {:.3f}, Dice of each habitat{}\n", kind,
                   result["adjusted_rand_index"].get<double>(), dice);
    }
    fmt::print("Largest habitat's share: {:.2f}\nResults are in {}\n",
               outcome.summary["largest_share"].get<double>(),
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
