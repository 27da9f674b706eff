#include "pipeline/results/results.hpp"

#include <fmt/format.h>

#include <ranges>
#include <sstream>

#include "core/sha256.hpp"
#include "io/versions.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/console.hpp"
#include "pipeline/machine.hpp"
#include "pipeline/methods/methods.hpp"
#include "pipeline/own_files.hpp"
#include "pipeline/results/guides.hpp"
#include "pipeline/results/lineage.hpp"
#include "pipeline/results/side_tables.hpp"
#include "pipeline/study/output_folder.hpp"
#include "pipeline/study/stored_results.hpp"
#include "report/page.hpp"

namespace chasm::pipeline {
namespace {

Error damaged_record(const std::filesystem::path& output) {
    return Error(fmt::format("{} is damaged; write it again with chasm run",
                             (output / "run.json").string()));
}

/// Of all that the tables and the report are made from.
std::string origin_of(const Record& record, const ReportParts& parts) {
    const Config& config = record.config;
    std::ostringstream page;
    report::write_page(page, [](const report::AddData& /*add*/) {});
    Json settings = config.resolved;
    for (const char* key : {"output", "threads", "memory_mb", "device"}) {
        settings.erase(key);
    }
    Sha256 hash;
    hash.add_text(page.str());
    hash.add_text(
        pretty({record.version, parts.labels_digest, parts.stability, parts.libraries, settings,
                record.warnings, config.cohort.carried_columns, config.cohort.ids_from_files}));
    for (const CaseStatus& status : record.cases) {
        Json own = status_object(record, status);
        own.erase("inputs");
        hash.add_text(pretty({own, status.carried, status.is_test}));
    }
    return hash.finish();
}

bool has_results_from(const std::filesystem::path& output, const std::string& origin) {
    const auto is_own = [&](const char* name) { return is_own_file(output / name); };
    return results_origin(output) == origin && std::ranges::all_of(side_files, is_own) &&
           std::ranges::all_of(std::array{"habitats.csv", "lesions.csv", "columns.csv",
                                          "habitat_counts.csv", "report.html"},
                               is_own);
}

}  // namespace

std::string labels_digest(const Record& record) {
    const StoredResults store(record);
    std::vector<std::string> fingerprints;
    for (const std::size_t index : record.labelled()) {
        fingerprints.push_back(
            ArtifactReader(store.case_folder(index) / "habitats.h5", Kind::habitats).fingerprint());
    }
    return digest_of(fingerprints);
}

Json stability_of(const std::filesystem::path& output, const std::string& labels) {
    Json summary = read_record(output / "stability/summary.json");
    return summary.is_object() && summary["study"] == labels ? summary : Json();
}

void write_results(const Record& record, const habitat::Context& context, bool force) {
    const Stopwatch watch;
    const std::filesystem::path& output = record.config.output;
    StoredResults store(record);
    ReportParts parts{labels_digest(record), {}, "", io::library_versions()};
    parts.stability = stability_of(output, parts.labels_digest);
    const std::string origin = origin_of(record, parts);
    if (!force && has_results_from(output, origin)) {
        say("report: up to date");
        return;
    }
    note_results_origin(output, "unfinished");
    if (tables_labels(output) != parts.labels_digest) {
        note_tables_labels(output, "unfinished");
        remove_associations(output);
        if (std::filesystem::exists(output / "dicom_export")) {
            say("warning: dicom_export has the earlier habitats; export them again, with --force");
        }
    }
    write_tables(record, store, parts.stability, context);
    if (parts.counts = count_guide(record, store, parts.stability, context);
        !parts.counts.empty()) {
        write_guide(output / "habitat_counts.csv", parts.counts);
    } else if (is_own_guide(output / "habitat_counts.csv")) {
        remove_own_file(output / "habitat_counts.csv");
    }
    for (const auto& [name, text] :
         {std::pair{"changes.csv", change_table(record, store)},
          {"curves.csv", curve_table(record, store)},
          {"acquisitions.csv", acquisition_table(record)},
          {"methods.txt", methods_of(record, store, parts.stability).text()}}) {
        if (!text.empty()) {
            write_own_text(output / name, text);
        } else if (is_own_file(output / name)) {
            remove_own_file(output / name);
        }
    }
    note_tables_labels(output, parts.labels_digest);
    io::StreamedFile file(output / "report.html");
    write_report(file.stream, record, store, parts, context);
    const auto bytes = static_cast<double>(file.stream.tellp());
    replace_own_file(output / "report.html", [&] { file.commit(); });
    note_results_origin(output, origin);
    say_done("report", fmt::format("{:.1f} MB", bytes / 1e6), watch);
}

void judge_stored_labels(Record& record, const habitat::Context& context) {
    if (record.labelled().empty()) {
        StoredResults store(record);
        for (CaseStatus& status : record.cases) {
            // A case that is here has passed these, or was allowed to.
            status.accepted = {Doubt::no_mask, Doubt::other_modality, Doubt::test_case_in_training};
        }
        const bool applies = !record.config.model_file.empty();
        record.run(store,
                   {.model = applies ? store.model(0) : nullptr,
                    .failures = habitat::StudyPlan::Failures::train_on_others},
                   context);
    }
}

std::vector<std::filesystem::path> files_behind_labels(const Record& record) {
    const std::filesystem::path& output = record.config.output;
    std::vector<std::filesystem::path> files;
    for (const CaseStatus& status : record.cases) {
        const std::filesystem::path folder = output / "cases" / status.id;
        if (status.is_done) {
            if (!record.config.describes && (record.per_case() || files.empty())) {
                files.push_back((record.per_case() ? folder : output) / "model.h5");
            }
            files.insert(files.end(), {folder / "features.h5", folder / "habitats.h5"});
        }
    }
    return files;
}

void require_study(const std::filesystem::path& output) {
    if (!read_record_head(output / "run.json").contains("chasm_version")) {
        throw Error(fmt::format("{} has no readable run.json; name the output folder of chasm run",
                                output.string()));
    }
}

Record finished_record(const std::filesystem::path& output,
                       const std::function<void(const std::filesystem::path&)>& verify) try {
    const std::optional<Record> record = record_from(read_record(output / "run.json"), output);
    const std::string command =
        record->config.describes
            ? "chasm describe"
            : (record->config.model_file.empty() ? "chasm run" : "chasm apply");
    const std::vector<std::filesystem::path> files = files_behind_labels(*record);
    const auto missing = std::ranges::find_if(
        files, [](const auto& file) { return !std::filesystem::exists(file); });
    if (files.empty() || missing != files.end()) {
        throw Error(fmt::format(
            "{}; finish the study with {}",
            files.empty() ? fmt::format("the last run in {} labelled no case", output.string())
                          : missing->string() + " does not exist",
            command));
    }
    if (std::ranges::any_of(record->cases, [](const CaseStatus& own) {
            return !own.is_done && own.failure.empty();
        })) {
        throw Error(
            fmt::format("the last run in {} left cases unfinished; finish the study with {}",
                        output.string(), command));
    }
    std::ranges::for_each(files, verify);
    const StaleFiles stale = stale_artifacts(output, record, {files.begin(), files.end()});
    for (const std::filesystem::path& file : files | std::views::reverse) {
        if (stale.contains(file)) {
            throw Error(fmt::format("{} is stale: {}; bring it up to date with {}", file.string(),
                                    stale.at(file), command));
        }
    }
    return *record;
} catch (const Json::exception&) {
    throw damaged_record(output);
}

void rewrite_results(const std::filesystem::path& output) try {
    require_study(output);
    const io::FolderLock lock = lock_folder(output, io::Access::exclusive);
    Record record = finished_record(output, require_intact);
    Listener listener;
    const habitat::Context context = Machine::host({}).context(listener);
    judge_stored_labels(record, context);
    write_results(record, context);
} catch (const Json::exception&) {
    throw damaged_record(output);
}

}  // namespace chasm::pipeline
