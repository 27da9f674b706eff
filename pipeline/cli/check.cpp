#include <fmt/format.h>

#include "pipeline/cli/study_options.hpp"
#include "pipeline/study/check.hpp"

namespace chasm::cli {
namespace {

void list_cases(const pipeline::Config& config) {
    pipeline::Json listing{
        {"output", std::filesystem::absolute(config.output).lexically_normal().string()},
        {"table", config.cohort.table.empty()
                      ? ""
                      : std::filesystem::absolute(config.cohort.table).string()},
        {"config", pipeline::without_patient_facts(config.resolved)}};
    for (const pipeline::Case& subject : config.cohort.cases) {
        pipeline::Json& files = listing["cases"][subject.id];
        for (const pipeline::Source& source : subject.images) {
            files.push_back(std::filesystem::absolute(source.path).string());
        }
        if (!subject.mask.empty()) {
            files.push_back(std::filesystem::absolute(subject.mask).string());
        }
        if (!subject.reference_mask.empty() && config.method.uses(habitat::Baseline::reference)) {
            files.push_back(std::filesystem::absolute(subject.reference_mask).string());
        }
    }
    fmt::print("{}", pipeline::pretty(listing));
}

void check_study(const Arguments& arguments) {
    pipeline::Config config = config_from(arguments);
    if (arguments.has("--list")) {
        config.cohort.problems.throw_if_any<UsageError>();
        list_cases(config);
        return;
    }
    const int failures = pipeline::check_cases(config);
    config.cohort.problems.throw_if_any<UsageError>();
    if (failures > 0) {
        throw Error(fmt::format("{} of {} cases have problems; correct or remove them", failures,
                                config.cohort.cases.size()));
    }
}

}  // namespace

Command check_command() {
    const std::vector<Option> own{
        {"--model", "MODEL",
         "Checks the cases as chasm apply would take them, and how well they fit this model.h5"},
        {"--list", "",
         "Prints the resolved config and each case's files as JSON, and reads no image",
         Takes::nothing}};
    return {"check", "Lists all problems of a config and its cases, and estimates memory and disk",
            study_options() + own, check_study};
}

}  // namespace chasm::cli
