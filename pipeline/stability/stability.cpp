#include "pipeline/stability/stability.hpp"

#include <fmt/format.h>

#include <fstream>

#include "core/random.hpp"
#include "habitat/features.hpp"
#include "io/csv.hpp"
#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/results.hpp"
#include "pipeline/stability/comparison.hpp"
#include "pipeline/stability/repeat.hpp"
#include "pipeline/study/output_folder.hpp"

namespace chasm::pipeline {
namespace {

std::vector<std::pair<std::string, Perturbation>> perturbations_of(const Config& config,
                                                                   bool trains) {
    const Json& wanted = config.resolved["stability"];
    const std::vector<double> noise = noise_of(config);
    std::vector<std::pair<std::string, Perturbation>> kinds;
    if (std::ranges::count(noise, 0.0) < std::ssize(noise)) {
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

void require_own_results(const std::filesystem::path& folder) {
    std::string header;
    std::getline(std::ifstream(folder / "features.csv"), header);
    if (!header.starts_with("feature,icc")) {
        require_own_files(folder, {"features.csv"});
    }
    std::getline(std::ifstream(folder / "cases.csv"), header);
    if (!header.starts_with("id,coherence")) {
        require_own_files(folder, {"cases.csv"});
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

std::string case_table(const Record& record, const Json& summary) {
    std::string text =
        "id,coherence,split_ari,split_ari_matched_noise,noise_ari,shift_ari,cases_ari";
    for (const std::string& id : record.labelled_ids()) {
        const double coherence = record.cases.at(id).tally.value().coherence;
        text += fmt::format("\n{},{}", io::csv_cell(id),
                            std::isnan(coherence) ? "" : fmt::format("{:.6g}", coherence));
        for (const char* kind : {"/split", "/split/matched_noise", "/perturbations/noise",
                                 "/perturbations/shift", "/perturbations/cases"}) {
            const auto place = Json::json_pointer(kind) / "cases" / id / "adjusted_rand_index";
            text += summary.contains(place) && summary[place].is_number()
                        ? fmt::format(",{:.6g}", summary[place].get<double>())
                        : ",";
        }
    }
    return text + "\n";
}

/// A draw of only tiny or constant cases cannot be fitted, and is drawn again.
Repeat repeat_once(const Config& config, const std::filesystem::path& model,
                   Perturbation perturbation, Random random, int repeat) {
    for (int attempt = 0;; ++attempt) {
        try {
            perturbation.seed = random.bits(repeat + 1000 * attempt);
            return {config, model, perturbation};
        } catch (const Error& error) {
            if (!perturbation.resample_cases || attempt == 20) {
                throw;
            }
            say(fmt::format("warning: a draw of the cases cannot be fitted, and is replaced: {}",
                            error.what()));
        }
    }
}

Json repeat_with(const Config& config, const std::filesystem::path& model, const std::string& kind,
                 const Perturbation& perturbation, Comparison& comparison) {
    const int repeats = config.resolved["stability"]["repeats"];
    std::vector<Json> results;
    Json indices;
    for (int repeat = 0; repeat < repeats; ++repeat) {
        const Job job(fmt::format("{} {} of {}", kind, repeat + 1, repeats));
        const Repeat again = repeat_once(config, model, perturbation,
                                         Random(config.method.som.seed).stream(kind), repeat);
        for (const auto& [id, status] : again.record().cases) {
            if (status.state == State::failed) {
                throw Error(
                    fmt::format("case {} failed in a perturbed repeat: {}", id, status.error));
            }
        }
        Json& result = results.emplace_back(comparison.compare_labels(again.folder()));
        if (!perturbation.resample_cases) {
            result["icc"] = comparison.compare_features(again.folder());
        }
        indices.push_back(result["adjusted_rand_index"]);
        job.finish(fmt::format("adjusted Rand index {:.3f}", indices.back().get<double>()));
    }
    Json mean = mean_of(results);
    mean["repeats"] = indices;
    mean["median_adjusted_rand_index"] = median_index(mean["cases"]);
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
                noise.size() > 1 ? " for that channel, or to \"auto\"" : ""));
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
    // Its figures guide the choice of settings, so test cases stay out of them.
    Record training = study.record;
    std::erase_if(training.cases, [](const auto& own) { return own.second.is_test; });
    std::erase_if(sound.cohort.cases, [&](const Case& subject) {
        return subject.is_test || study.record.cases.at(subject.id).state != State::done;
    });
    if (sound.cohort.cases.empty()) {
        throw Error(study.failure);
    }
    const io::FolderLock lock = lock_folder(config.output, io::Access::exclusive);
    const std::filesystem::path folder = config.output / "stability";
    std::vector<Json> largest;
    for (const Case& subject : sound.cohort.cases) {
        const habitat::Tally& tally = study.record.cases.at(subject.id).tally.value();
        largest.emplace_back(static_cast<double>(std::ranges::max(tally.habitat_voxels)) /
                             static_cast<double>(tally.voxels));
    }
    Comparison comparison(training, config.output);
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
                           {"column_icc", result.value("column_icc", Json())},
                           {"dice", result["dice"]}});
    }
    summary.update(mean_of(overall));
    if (config.resolved["stability"]["split"] == true) {
        summary["split"] = split_test(sound, model);
    }
    summary["verdict"] = verdict_of(summary);
    // Without it, a folder that is left half written counts as stale.
    std::filesystem::remove(folder / "summary.json");
    comparison.write_agreement(folder);
    write_own_text(folder / "features.csv",
                   icc_table(habitat::feature_names(config.method), summary["perturbations"]));
    write_own_text(folder / "cases.csv", case_table(training, summary));
    io::write_text(folder / "summary.json", pretty(summary));
    write_results(study.record, config.output,
                  choose_machine(Backend::cpu, config.threads, 0, config.memory_mb).whole());
    return {summary, study.failure};
}

}  // namespace chasm::pipeline
