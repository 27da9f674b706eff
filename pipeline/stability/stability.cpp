#include "pipeline/stability/stability.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/random.hpp"
#include "habitat/features.hpp"
#include "io/csv.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/console.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/stability/comparison.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

/// A folder for one repeat's results, which are not kept.
struct Scratch {
    std::filesystem::path path;

    explicit Scratch(const std::filesystem::path& parent) : path(io::temporary_folder_in(parent)) {}
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
};

std::vector<std::pair<std::string, Perturbation>> perturbations_of(const Config& config,
                                                                   bool trains) {
    const Json& wanted = config.resolved["stability"];
    const std::vector<double> noise =
        wanted["noise"].is_array()
            ? wanted["noise"].get<std::vector<double>>()
            : std::vector(config.method.channels.size(), wanted["noise"].get<double>());
    std::vector<std::pair<std::string, Perturbation>> kinds;
    if (std::ranges::max(noise) > 0) {
        kinds.emplace_back("noise", Perturbation{.noise = noise});
    }
    if (wanted["shift"] > 0) {
        kinds.emplace_back("shift", Perturbation{.shift = wanted["shift"]});
    }
    if (trains && wanted["resample_cases"] == true && config.design == Design::cohort &&
        config.cohort.cases.size() > 1) {
        kinds.emplace_back("cases", Perturbation{.resample_cases = true});
    }
    if (kinds.empty()) {
        throw UsageError("there is nothing to perturb; raise stability.noise or stability.shift");
    }
    return kinds;
}

void repeat_study(Config config, const std::filesystem::path& model,
                  const Perturbation& perturbation, const std::filesystem::path& folder) {
    const std::filesystem::path results = std::exchange(config.output, folder);
    config.perturbation = perturbation;
    config.keep_directions = false;
    config.resolved["region_features"] = "none";
    config.method.region_features = false;
    for (const Case& subject :
         perturbation.resample_cases ? config.cohort.cases : std::vector<Case>{}) {
        const std::filesystem::path file =
            std::filesystem::path("cases") / subject.id / "features.h5";
        std::filesystem::create_directories((folder / file).parent_path());
        std::error_code no_links;
        std::filesystem::create_hard_link(results / file, folder / file, no_links);
        if (no_links) {
            io::copy_file(results / file, folder / file);
        }
    }
    const Quiet quiet;
    const Outcome outcome = run_study(
        config,
        {.stages = {perturbation.resample_cases ? Stage::som : Stage::features, Stage::label},
         .model = model});
    for (const auto& [id, status] : outcome.record.cases) {
        if (status.state == State::failed) {
            throw Error(fmt::format("case {} failed in a perturbed repeat: {}", id, status.error));
        }
    }
}

void require_own_results(const std::filesystem::path& folder) {
    std::string header;
    std::getline(std::ifstream(folder / "features.csv"), header);
    if (!header.starts_with("feature,icc")) {
        require_own_files(folder, {"features.csv"});
    }
    if (!read_record(folder / "summary.json").contains("perturbations")) {
        require_own_files(folder, {"summary.json"});
    }
}

std::string icc_table(const std::vector<std::string>& names, const Json& perturbations) {
    std::vector<Json> columns;
    std::string text = "feature,icc";
    for (const auto& [kind, result] : perturbations.items()) {
        if (result.contains("icc")) {
            columns.push_back(result["icc"]);
            text += ",icc_" + kind;
        }
    }
    columns.insert(columns.begin(), mean_of(columns));
    for (std::size_t feature = 0; feature < names.size(); ++feature) {
        text += "\n" + io::csv_cell(names[feature]);
        for (Json& column : columns) {
            text += column[feature].is_number()
                        ? fmt::format(",{:.6g}", column[feature].get<double>())
                        : ",";
        }
    }
    return text + "\n";
}

Json repeat_with(const Config& config, const std::filesystem::path& model, const std::string& kind,
                 Perturbation perturbation, Comparison& comparison) {
    const int repeats = config.resolved["stability"]["repeats"];
    std::vector<Json> results;
    Json indices;
    for (int repeat = 0; repeat < repeats; ++repeat) {
        const Job job(fmt::format("{} {} of {}", kind, repeat + 1, repeats));
        const Scratch scratch(config.output);
        perturbation.seed = Random(config.method.som.seed).stream(kind).bits(repeat);
        repeat_study(config, model, perturbation, scratch.path);
        Json& result = results.emplace_back(comparison.compare_labels(scratch.path));
        if (!perturbation.resample_cases) {
            result["icc"] = comparison.compare_features(scratch.path);
        }
        indices.push_back(result["adjusted_rand_index"]);
        job.finish(fmt::format("adjusted Rand index {:.3f}", indices.back().get<double>()));
    }
    Json mean = mean_of(results);
    mean["repeats"] = indices;
    std::vector<double> own_indices;
    for (Json& own : mean["cases"]) {
        if (own["adjusted_rand_index"].is_number()) {
            own_indices.push_back(own["adjusted_rand_index"]);
        }
    }
    mean["median_adjusted_rand_index"] = median_of(own_indices);
    return mean;
}

/// One number is in each channel's own unit, so 2 HU is also 2 SUV.
std::vector<std::string> noise_warnings(const Config& config, const std::vector<double>& noise,
                                        const std::vector<double>& deviations) {
    std::vector<std::string> warnings;
    for (std::size_t channel = 0; channel < noise.size(); ++channel) {
        const std::string& name = config.method.channels[channel].name;
        if (noise[channel] > deviations[channel] / 3) {
            warnings.push_back(fmt::format(
                "stability.noise is in each image's own unit, such as HU or SUV, and {:g} is much "
                "for {}, whose values "
                "deviate by {:.2g} within a region; set it to about {:.1g}{}",
                noise[channel], name.empty() ? "this image" : "the channel " + name,
                deviations[channel], deviations[channel] / 10,
                noise.size() > 1 ? " for that channel, in a list with a number for each" : ""));
        }
    }
    return warnings;
}

}  // namespace

Stability measure_stability(const Config& config, const std::filesystem::path& model) {
    perturbations_of(config, model.empty());
    require_own_results(config.output / "stability");
    const Outcome study = run_study(config, {.stages = {}, .model = model});
    Config sound = config;
    std::erase_if(sound.cohort.cases, [&](const Case& subject) {
        return study.record.cases.at(subject.id).state != State::done;
    });
    if (sound.cohort.cases.empty()) {
        throw Error(study.failure);
    }
    const io::FolderLock lock = lock_folder(config.output, io::Access::exclusive);
    const std::filesystem::path folder = config.output / "stability";
    std::vector<std::string> ids;
    std::vector<Json> largest;
    for (const Case& subject : sound.cohort.cases) {
        const habitat::Tally& tally = study.record.cases.at(subject.id).tally.value();
        ids.push_back(subject.id);
        largest.emplace_back(static_cast<double>(std::ranges::max(tally.habitat_voxels)) /
                             static_cast<double>(tally.voxels));
    }
    Comparison comparison(config.output, ids, config.design == Design::cohort);
    Json summary{{"settings", config.resolved["stability"]},
                 {"warnings", Json::array()},
                 {"pooled", config.design == Design::cohort},
                 {"largest_share", mean_of(largest)},
                 {"feature_names", habitat::feature_names(config.method)},
                 {"study", labels_digest(study.record, config.output)}};
    std::vector<Json> overall;
    for (const auto& [kind, perturbation] : perturbations_of(sound, model.empty())) {
        if (!perturbation.noise.empty()) {
            summary["warnings"] =
                noise_warnings(config, perturbation.noise, comparison.typical_deviations());
            std::ranges::for_each(summary["warnings"], [](const Json& text) {
                say("warning: " + text.get<std::string>());
            });
        }
        const Json& result = summary["perturbations"][kind] =
            repeat_with(sound, model, kind, perturbation, comparison);
        overall.push_back({{"adjusted_rand_index", result["adjusted_rand_index"]},
                           {"median_adjusted_rand_index", result["median_adjusted_rand_index"]},
                           {"dice", result["dice"]}});
    }
    summary.update(mean_of(overall));
    // Without it, a folder that is left half written counts as stale.
    std::filesystem::remove(folder / "summary.json");
    comparison.write_agreement(folder);
    io::write_text(folder / "features.csv",
                   icc_table(habitat::feature_names(config.method), summary["perturbations"]));
    io::write_text(folder / "summary.json", pretty(summary));
    write_results(study.record, config.output);
    return {summary, study.failure};
}

}  // namespace chasm::pipeline
