#include "pipeline/stability/repeat.hpp"

#include "io/atomic_file.hpp"
#include "pipeline/console.hpp"

namespace chasm::pipeline {

Repeat::Repeat(Config config, const std::filesystem::path& model, const Perturbation& perturbation)
    : scratch_(config.output) {
    const std::filesystem::path results = std::exchange(config.output, folder());
    config.perturbation = perturbation;
    config.keep_directions = false;
    config.skip_failed = true;
    // The study has judged its cases as they are.
    for (Case& subject : config.cohort.cases) {
        std::ranges::transform(all_doubts(),
                               std::inserter(subject.accepted, subject.accepted.end()),
                               &DoubtFacts::doubt);
    }
    if (perturbation.half) {
        config.resolved["region_features"] = "none";
        config.method.region_features = false;
        config.resolved["descriptors"] = config.method.descriptors = {};
        config.resolved["rings_mm"] = config.method.rings_mm = {};
    }
    // The status has what was fitted to the images, which repeats perturb after correcting them.
    const bool takes_over = perturbation.resample_cases || !correction_revisions(config).empty();
    for (const Case& subject : takes_over ? config.cohort.cases : std::vector<Case>{}) {
        const std::filesystem::path file =
            std::filesystem::path("cases") / subject.id /
            (perturbation.resample_cases ? "features.h5" : "status.json");
        std::filesystem::create_directories((folder() / file).parent_path());
        std::error_code no_links;
        std::filesystem::create_hard_link(results / file, folder() / file, no_links);
        if (no_links) {
            io::copy_file(results / file, folder() / file);
        }
    }
    const Quiet quiet;
    record_ =
        run_study(config, {.stages = {perturbation.resample_cases ? Stage::som : Stage::features,
                                      Stage::label},
                           .model = model})
            .record;
}

}  // namespace chasm::pipeline
