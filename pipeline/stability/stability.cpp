#include "pipeline/stability/stability.hpp"

#include <fmt/format.h>

#include <fstream>

#include <ranges>
#include "core/random.hpp"
#include "habitat/features.hpp"
#include "io/csv.hpp"
#include "pipeline/stability/comparison.hpp"
#include "pipeline/stability/repeat.hpp"

namespace chasm::pipeline {
namespace {

std::vector<std::pair<std::string, Perturbation>> perturbations_of(const Config& config,
                                                                   bool trains,
                                                                   std::size_t patients) {
    const StabilitySettings& wanted = config.stability;
    std::vector<std::pair<std::string, Perturbation>> kinds;
    if (std::ranges::count(wanted.noise, 0.0) < std::ssize(wanted.noise)) {
        kinds.emplace_back("noise", Perturbation{.noise = wanted.noise});
    }
    if (wanted.shift > 0) {
        kinds.emplace_back("shift", Perturbation{.shift = wanted.shift});
    }
    if (trains && wanted.resample_cases && config.design == Design::cohort && patients > 1) {
        kinds.emplace_back("cases", Perturbation{.resample_cases = true});
    }
    if (wanted.contour_mm > 0 && config.cohort.has_masks) {
        kinds.emplace_back("contour", Perturbation{.contour_mm = wanted.contour_mm});
    }
    if (kinds.empty()) {
        throw UsageError("there is nothing to perturb; raise stability.noise or stability.shift");
    }
    return kinds;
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

std::string case_table(const FinishedStudy& study, const Json& summary) {
    std::string text =
        "id,coherence,split_ari,split_ari_matched_noise,noise_ari,shift_ari,cases_ari,contour_ari";
    for (const std::size_t index : study.cases) {
        const std::string& id = study.record.cases[index].id;
        const double coherence = study.record.cases[index].tally.value().coherence;
        text += fmt::format("\n{},{}", io::csv_cell(id),
                            std::isnan(coherence) ? "" : fmt::format("{:.6g}", coherence));
        for (const char* kind :
             {"/split", "/split/matched_noise", "/perturbations/noise", "/perturbations/shift",
              "/perturbations/cases", "/perturbations/contour"}) {
            const auto place = Json::json_pointer(kind) / "cases" / id / "adjusted_rand_index";
            text += summary.contains(place) && summary[place].is_number()
                        ? fmt::format(",{:.6g}", summary[place].get<double>())
                        : ",";
        }
    }
    return text + "\n";
}

/// A draw of only tiny or constant cases cannot be fitted, and is drawn again.
Json repeat_once(const FinishedStudy& study, const std::string& kind, Perturbation perturbation,
                 int repeat, Comparison& comparison) {
    const Random random = Random(study.config.method.som.seed).stream(kind);
    perturbation.contour_turn = repeat;
    for (int attempt = 0;; ++attempt) {
        perturbation.seed = random.bits(repeat + 1000 * attempt);
        Repeat again(study, perturbation);
        comparison.begin(!perturbation.resample_cases);
        try {
            again.run([&](std::size_t place, const habitat::Context& own) {
                return comparison.take(place, again.store, own);
            });
        } catch (const Error& error) {
            if (!perturbation.resample_cases || attempt == 20) {
                throw;
            }
            study.context.warn(fmt::format(
                "a draw of the cases cannot be fitted, and is replaced: {}", error.what()));
            continue;
        }
        for (const habitat::StudyCase& subject : again.cases) {
            if (!subject.failure.empty()) {
                throw Error(fmt::format("case {} failed in a perturbed repeat: {}", subject.id,
                                        subject.failure));
            }
        }
        return comparison.finish();
    }
}

std::string part_name(const std::string& kind, int repeat) {
    return fmt::format("{}-{}", kind, repeat + 1);
}

Json repeat_with(const FinishedStudy& study, const std::string& kind,
                 const Perturbation& perturbation, Comparison& comparison) {
    const int repeats = study.config.stability.repeats;
    std::vector<Json> results;
    Json indices;
    for (int repeat = 0; repeat < repeats; ++repeat) {
        study.context.progress(kind)(1.0 * repeat / repeats);
        Json& result = results.emplace_back(study.measured(part_name(kind, repeat)));
        if (result.is_null()) {
            result = repeat_once(study, kind, perturbation, repeat, comparison);
        }
        comparison.count(result["voxels"]);
        result.erase("voxels");
        indices.push_back(results.back()["adjusted_rand_index"]);
        study.done(fmt::format("{} {} of {}", kind, repeat + 1, repeats), indices.back());
    }
    Json mean = mean_of(results);
    mean["repeats"] = indices;
    mean["median_adjusted_rand_index"] = median_index(mean["cases"]);
    return mean;
}

/// A column is only as reliable as under the change that upsets it most.
Json lowest_iccs(const Json& perturbations) {
    Json lowest;
    for (const Json& result : perturbations) {
        const Json iccs = result.value("column_icc", Json::object());
        for (const auto& [name, icc] : iccs.items()) {
            if (Json& own = lowest[name]; icc.is_number() && (own.is_null() || icc < own)) {
                own = icc;
            }
        }
    }
    return lowest;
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

void require_cases(const FinishedStudy& study) {
    if (study.cases.empty()) {
        throw Error("stability is measured without the test cases, and there is no other");
    }
}

}  // namespace

std::vector<std::size_t> FinishedStudy::training_cases(const Record& record) {
    std::vector<std::size_t> cases = record.labelled();
    std::erase_if(cases, [&](std::size_t index) { return record.cases[index].is_test; });
    return cases;
}

std::vector<std::vector<std::size_t>> FinishedStudy::patients() const {
    std::map<std::size_t, std::vector<std::size_t>> by_number;
    for (std::size_t place = 0; place < cases.size(); ++place) {
        const int patient = record.cases[cases[place]].patient;
        by_number[patient > 0 ? patient : place].push_back(place);
    }
    std::vector<std::vector<std::size_t>> all;
    std::ranges::move(by_number | std::views::values, std::back_inserter(all));
    return all;
}

void require_perturbations(const Config& config) {
    perturbations_of(config, !config.model, config.cohort.cases.size());
}

void measure_parts(const FinishedStudy& study, int repeat,
                   const std::function<void(const std::string&, const Json&)>& keep) {
    require_cases(study);
    if (repeat == 0) {
        keep("split", study.config.stability.split ? split_test(study) : Json());
        return;
    }
    Comparison comparison(study);
    for (const auto& [kind, perturbation] :
         perturbations_of(study.config, !study.applied, study.patients().size())) {
        keep(part_name(kind, repeat - 1),
             repeat_once(study, kind, perturbation, repeat - 1, comparison));
    }
}

Stability measure_stability(const FinishedStudy& study) {
    const Config& config = study.config;
    require_cases(study);
    std::vector<Json> largest;
    for (const std::size_t index : study.cases) {
        const habitat::Tally& tally = study.record.cases[index].tally.value();
        largest.emplace_back(static_cast<double>(std::ranges::max(tally.habitat_voxels)) /
                             static_cast<double>(tally.voxels));
    }
    const auto comparison = std::make_shared<Comparison>(study);
    Json summary{{"settings", config.resolved["stability"]},
                 {"warnings", Json::array()},
                 {"pooled", config.design == Design::cohort},
                 {"largest_share", mean_of(largest)},
                 {"feature_names", habitat::feature_names(config.method)}};
    std::vector<Json> overall;
    for (const auto& [kind, perturbation] :
         perturbations_of(config, !study.applied, study.patients().size())) {
        for (const std::string& text :
             noise_warnings(config, perturbation.noise, comparison->typical_deviations())) {
            summary["warnings"].push_back(text);
            study.context.warn(text);
        }
        const Json& result = summary["perturbations"][kind] =
            repeat_with(study, kind, perturbation, *comparison);
        overall.push_back({{"adjusted_rand_index", result["adjusted_rand_index"]},
                           {"median_adjusted_rand_index", result["median_adjusted_rand_index"]},

                           {"dice", result["dice"]}});
    }
    summary.update(mean_of(overall));
    summary["column_icc"] = lowest_iccs(summary["perturbations"]);
    if (config.stability.split) {
        const Json split = study.measured("split");
        summary["split"] = split.is_null() ? split_test(study) : split;
    }
    summary["verdict"] = verdict_of(summary);
    return {summary, icc_table(habitat::feature_names(config.method), summary["perturbations"]),
            case_table(study, summary),
            [comparison](std::size_t place) { return comparison->agreement(place); }};
}

}  // namespace chasm::pipeline
