#include "pipeline/study/same_study.hpp"

#include <fmt/format.h>

#include "pipeline/artifacts/artifact.hpp"
#include "pipeline/console.hpp"

namespace chasm::pipeline {
namespace {

[[noreturn]] void refuse_other_study(const Config& config, const std::string& held) {
    throw UsageError(
        fmt::format("{} holds {}, which would be replaced; to keep both, choose another --output, "
                    "or replace them with --force",
                    config.output.string(), held));
}

bool has_results(const Config& config, const std::string& id) {
    const std::filesystem::path folder = config.output / "cases" / id;
    return std::filesystem::exists(folder / "habitats.h5") ||
           std::filesystem::exists(folder / "features.h5");
}

void require_same_cases(const Config& config) {
    const std::vector<std::string> earlier = read_record_ids(config.output / "run.json");
    const std::vector<Case>& cases = config.cohort.cases;
    std::size_t staying = 0;
    std::vector<std::string> dropped;
    for (const std::string& id : earlier) {
        if (std::ranges::binary_search(cases, id, {}, &Case::id)) {
            ++staying;
        } else if (has_results(config, id)) {
            dropped.push_back(id);
        }
    }
    if (!dropped.empty() && (staying < cases.size() || staying < dropped.size())) {
        refuse_other_study(
            config,
            fmt::format("a study of other cases, such as {}, with its model, tables and report",
                        dropped.front()));
    }
}

/// What is another in the case than in its stored results; empty if nothing is.
std::string other_input(const Config& config, const Case& subject, const CaseStatus& earlier) {
    if (earlier.inputs.contains("mask") == subject.mask.empty()) {
        return "region";
    }
    const std::vector<CaseFile> files = files_read(config, subject);
    for (const CaseFile& file : files) {
        auto known = earlier.inputs.find(file.role);
        // Channels may be renamed or added, but the first image must be one that it had.
        if (known == earlier.inputs.end() && &file == files.data()) {
            known = std::ranges::find(earlier.inputs, io::sha256_of_source(file.path),
                                      [](const auto& own) { return own.second.sha256; });
            if (known == earlier.inputs.end()) {
                return "image than " + file.path.string();
            }
        }
        if (known == earlier.inputs.end()) {
            continue;
        }
        if (!known->second.choice.empty() && known->second.choice != digest_of({file.choice})) {
            return (file.role.starts_with("image") ? "series or volume of " : "label of ") +
                   file.path.string();
        }
        if (known->second.place != place_of(file.path) &&
            known->second.sha256 != io::sha256_of_source(file.path)) {
            return fmt::format("{} than {}", file.role, file.path.string());
        }
    }
    return "";
}

}  // namespace

std::vector<CaseFile> files_read(const Config& config, const Case& subject) {
    std::vector<CaseFile> files = files_of(subject);
    std::erase_if(files, [&](const CaseFile& file) {
        return file.role == "reference_mask" && !config.method.uses(habitat::Baseline::reference);
    });
    return files;
}

InputFile input_of(const CaseFile& file) {
    return {io::sha256_of_source(file.path), place_of(file.path), digest_of({file.choice})};
}

void require_same_study(const Config& config, const Request& request) {
    if (request.cases.empty()) {
        require_same_cases(config);
    }
    for (const Case& subject : config.cohort.cases) {
        if ((!request.cases.empty() && std::ranges::count(request.cases, subject.id) == 0) ||
            !has_results(config, subject.id)) {
            continue;
        }
        check_interrupt();
        const std::optional<CaseStatus> earlier =
            read_status(config.output / "cases" / subject.id / "status.json");
        const std::string other =
            earlier && !earlier->inputs.empty()
                ? in_context("case " + subject.id,
                             [&] { return other_input(config, subject, *earlier); })
                : "";
        if (!other.empty()) {
            refuse_other_study(config,
                               fmt::format("case {}'s results for another {}", subject.id, other));
        }
    }
}

void require_inputs_elsewhere(const Config& config) {
    for (const Case& subject : config.cohort.cases) {
        for (const CaseFile& file : files_of(subject)) {
            std::error_code absent;
            const std::filesystem::path path = std::filesystem::canonical(file.path, absent);
            const std::filesystem::path holder = path.parent_path().parent_path();
            const bool is_result =
                std::ranges::count(
                    std::array{"habitats.nii.gz", "confidence.nii.gz", "agreement.nii.gz"},
                    path.filename()) > 0;
            if (is_result &&
                (std::filesystem::equivalent(holder, config.output / "cases", absent) ||
                 std::filesystem::equivalent(holder, config.output / "stability/cases", absent))) {
                throw UsageError(
                    fmt::format("{} is read by this command, and would be replaced by its results; "
                                "choose another --output",
                                file.path.string()));
            }
        }
    }
    std::error_code absent;
    for (const char* name : {"habitats.csv", "lesions.csv", "carried.csv", "changes.csv",
                             "curves.csv", "acquisitions.csv"}) {
        if (std::filesystem::equivalent(config.cohort.table, config.output / name, absent)) {
            throw UsageError(
                fmt::format("the results would replace the cohort table {}; rename it, or choose "
                            "another --output",
                            config.cohort.table.string()));
        }
    }
}

}  // namespace chasm::pipeline
