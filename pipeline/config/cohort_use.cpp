// What a study's settings make of its cohort's columns.

#include <fmt/format.h>

#include "io/text.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/visits.hpp"

namespace chasm::pipeline {
namespace {

void mark_test_cases(Cohort& cohort, const std::string& column, bool trains) {
    const std::size_t place =
        carried_column(cohort, "study.split", column, ", with train or test for each case");
    for (Case& subject : cohort.cases) {
        const std::string& cell = subject.carried.at(place);
        const std::string part = io::lower_case(cell);
        subject.is_test = part == "test" || part == "testing";
        cohort.problems.attempt([&] {
            if (!subject.is_test && part != "train" && part != "training") {
                throw UsageError(
                    fmt::format(R"(case {}: its {} is {}; it must be "train" or "test")",
                                subject.id, brief(column), brief(cell)));
            }
        });
    }
    if (trains && std::ranges::all_of(cohort.cases, &Case::is_test)) {
        throw UsageError(fmt::format(
            R"(no case's {} is "train", so there is nothing to train on; mark some, or use chasm apply)",
            brief(column)));
    }
}

void stop_carrying_references(Cohort& cohort) {
    for (auto column = std::ssize(cohort.carried_columns) - 1; column >= 0; --column) {
        if (is_reference_field(io::lower_case(cohort.carried_columns[column]))) {
            cohort.carried_columns.erase(cohort.carried_columns.begin() + column);
            for (Case& subject : cohort.cases) {
                subject.carried.erase(subject.carried.begin() + column);
            }
        }
    }
}

}  // namespace

std::size_t carried_column(const Cohort& cohort, const char* key, const std::string& column,
                           const char* content) {
    const std::vector<std::string>& names = cohort.carried_columns;
    const auto found = std::ranges::find(names, io::lower_case(column), io::lower_case);
    if (found == names.end()) {
        throw UsageError(fmt::format(
            R"("{}" is {}, but the cohort table has no such further column; {})", key,
            brief(column),
            names.empty() ? std::string("add it") + content : io::suggestion(column, names)));
    }
    return found - names.begin();
}

FurtherFields further_fields(const Json& keys) {
    const auto text_at = [&](const Json::json_pointer& place) {
        return keys.contains(place) && keys[place].is_string() ? keys[place].get<std::string>()
                                                               : "";
    };
    FurtherFields further{.encoding = text_at("/encoding"_json_pointer)};
    for (const char* key : {"split", "patient", "visit"}) {
        if (const std::string column = text_at("/study"_json_pointer / key);
            !column.empty() && std::ranges::count(further.carried, column) == 0) {
            further.carried.push_back(column);
        }
    }
    return further;
}

void take_study_fields(const Config& config, Case& subject) {
    subject.accepted.insert(config.accepted.begin(), config.accepted.end());
    if (subject.labels.empty() && !subject.mask.empty()) {
        subject.labels = config.labels;
    }
    for (std::size_t channel = 0; channel < subject.images.size(); ++channel) {
        subject.images[channel].choice.all_volumes = config.method.is_series(channel);
    }
}

void take_cohort(Config& config, Cohort cohort) {
    if (!config.split.empty()) {
        mark_test_cases(cohort, config.split, !config.model);
    }
    if (!config.patient.empty()) {
        number_visits(cohort, config);
    }
    for (const std::string& group : config.groups) {
        carried_column(cohort, "report.groups", group);
    }
    for (Case& subject : cohort.cases) {
        take_study_fields(config, subject);
    }
    const auto any_case = [&](const auto& holds) {
        return std::ranges::any_of(cohort.cases, holds);
    };
    if (config.method.uses(habitat::Baseline::reference)) {
        stop_carrying_references(cohort);
    } else if (any_case([](const Case& own) {
                   return !own.reference_mask.empty() && own.reference_mask != own.mask;
               })) {
        cohort.warnings.emplace_back(
            R"(reference_mask has no effect, since no "preprocess.normalize_over" is "reference")");
    }
    if (std::ranges::none_of(config.corrections, &Corrections::converts_pet) &&
        any_case([](const Case& own) {
            return std::ranges::any_of(
                own.images, [](const Source& source) { return !source.choice.suv_facts.empty(); });
        })) {
        cohort.warnings.emplace_back(
            R"(the cases' suv_ fields have no effect while "preprocess.suv" is false)");
    }
    if (any_case([](const Case& own) {
            return std::ranges::none_of(own.images, &io::ImageChoice::all_volumes,
                                        &Source::choice) &&
                   (!own.images.front().times_s.empty() || own.images.front().baseline > 0);
        })) {
        cohort.warnings.emplace_back(
            R"(times_s and baseline_volumes have no effect, since no channel has a "kinetic" map)");
    }
    config.cohort = std::move(cohort);
}

}  // namespace chasm::pipeline
