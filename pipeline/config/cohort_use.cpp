// What a study's settings make of its cohort's columns.

#include <fmt/format.h>

#include "io/text.hpp"
#include "pipeline/config/config.hpp"

namespace chasm::pipeline {
namespace {

void mark_test_cases(Cohort& cohort, const std::string& column) {
    const std::vector<std::string>& names = cohort.carried_columns;
    const auto found = std::ranges::find(names, io::lower_case(column), io::lower_case);
    if (found == names.end()) {
        throw UsageError(fmt::format(
            R"("study.split" is {}, but the cohort table has no such further column; {})",
            brief(column),
            names.empty() ? "add it, with train or test for each case"
                          : io::suggestion(column, names)));
    }
    for (Case& subject : cohort.cases) {
        const std::string& cell = subject.carried.at(found - names.begin());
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
    if (std::ranges::all_of(cohort.cases, &Case::is_test)) {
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

FurtherFields further_fields(const Json& keys) {
    const auto place = "/study/split"_json_pointer;
    return {keys.contains(place) && keys[place].is_string() ? keys[place].get<std::string>() : ""};
}

void take_cohort(Config& config, Cohort cohort) {
    if (const std::string split = further_fields(config.resolved).split; !split.empty()) {
        mark_test_cases(cohort, split);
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
    if (std::ranges::none_of(config.corrections, &Corrections::suv) &&
        any_case([](const Case& own) {
            return std::ranges::any_of(
                own.images, [](const Source& source) { return !source.choice.suv_facts.empty(); });
        })) {
        cohort.warnings.emplace_back(
            R"(the cases' suv_ fields have no effect without "preprocess.suv")");
    }
    config.cohort = std::move(cohort);
}

}  // namespace chasm::pipeline
