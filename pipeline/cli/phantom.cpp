#include <fmt/format.h>

#include "core/error.hpp"
#include "pipeline/cli/command.hpp"
#include "pipeline/phantom/phantom.hpp"

namespace chasm::cli {
namespace {

void write_or_score(const Arguments& arguments) {
    const std::filesystem::path folder = arguments.text("DIR");
    if (!arguments.has("--score")) {
        const std::int64_t seed = arguments.whole("--seed", 0, 0, INT64_MAX);
        if (!arguments.has("--cases")) {
            pipeline::write_phantom_study(
                folder, seed,
                static_cast<int>(
                    arguments.whole("--textures", 3, 2, pipeline::most_phantom_textures)));
        } else if (arguments.has("--textures")) {
            throw UsageError("a cohort phantom has three habitats; leave --textures out");
        } else {
            pipeline::write_phantom_cohort(
                folder, seed, static_cast<int>(arguments.whole("--cases", 1, 1, 10000)));
        }
        fmt::print("Wrote a phantom study; its config is {}\n", (folder / "config.json").string());
        return;
    }
    if (arguments.has("--seed") || arguments.has("--textures") || arguments.has("--cases")) {
        throw UsageError("--score writes no phantom; leave --seed, --textures and --cases out");
    }
    fmt::print(
        "Agreement with the truth (adjusted Rand index; 1 is perfect, 0 is chance): {:.3f}\nTo see "
        "the habitats, open {}\n",
        pipeline::phantom_agreement(folder), (folder / "results/report.html").string());
}

}  // namespace

Command phantom_command() {
    return {"phantom",
            "Writes a synthetic study with known habitats, and its config",
            {{"DIR", "", "Where to write it", Takes::one, true},
             {"--seed", "N", "Chooses the noise and the habitats' places"},
             {"--textures", "N", "The number of habitats, from 2 to 5; 3 by default"},
             {"--cases", "N",
              "Writes a CT and PET cohort of that many, from three scanners, with an outcome"},
             {"--score", "", "Writes nothing; compares the study's results with its truth",
              Takes::nothing}},
            write_or_score};
}

}  // namespace chasm::cli
