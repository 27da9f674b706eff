#pragma once

// Repeats a study with each kind of perturbation, in memory, and compares the results with its own.

#include "pipeline/stability/originals.hpp"

namespace chasm::pipeline {

/// A study whose cases have their labels. All of it must outlive what takes it.
struct FinishedStudy {
    const Config& config;
    const Record& record;
    habitat::Store& store;
    habitat::Context context;
    /// The model that the repeats apply; null to train each.
    habitat::SharedModel applied;
    /// Hears of each repeat that is done, with its name and its adjusted Rand index.
    std::function<void(const std::string&, double)> done = [](const std::string& /*name*/,
                                                              double /*index*/) {};
    /// The result of a part, such as "noise-2", that was measured beforehand; null if it was not.
    std::function<Json(const std::string&)> measured = [](const std::string& /*part*/) {
        return Json();
    };
    /// Their figures guide the choice of settings, so test cases stay out of them.
    std::vector<std::size_t> cases = training_cases(record);
    std::shared_ptr<Originals> originals =
        std::make_shared<Originals>(cases.size(), context.memory_bytes / 8);

    static std::vector<std::size_t> training_cases(const Record& record);
    /// For each patient, the places of their `cases`. Without "study.patient", each case is one.
    std::vector<std::vector<std::size_t>> patients() const;
};

struct Stability {
    /// The content of summary.json, features.csv and cases.csv.
    Json summary;
    std::string features;
    std::string cases;
    /// For each of the study's `cases` and each voxel of its region, the share of the repeats that
    /// agree.
    std::function<std::vector<float>(std::size_t place)> agreement;
};

/// Throws UsageError if there is nothing to perturb.
void require_perturbations(const Config& config);

Stability measure_stability(const FinishedStudy& study);

/// One repeat of each kind, from 1, or with 0 the split test. Gives `keep` each part's name and
/// result, for FinishedStudy::measured.
void measure_parts(const FinishedStudy& study, int repeat,
                   const std::function<void(const std::string&, const Json&)>& keep);

/// What the figures of a summary allow, in plain sentences.
std::vector<std::string> verdict_of(const Json& summary);

}  // namespace chasm::pipeline
