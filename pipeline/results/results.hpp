#pragma once

// The report stage. It needs nothing but a record and its store.

#include <filesystem>
#include <ostream>

#include "habitat/table.hpp"
#include "pipeline/record.hpp"

namespace chasm::pipeline {

/// With the units that the config gives, or else that the cases agree on. Without cases, the
/// model's.
habitat::TableShape shape_of(const Record& record);

/// Whether habitats.csv has the column `verdict`, and a case's cell in it.
bool has_verdicts(const Record& record);
std::string verdict_for(const Record& record, const CaseStatus& status);

/// Empty if it has none.
std::string habitat_name(const Config& config, std::size_t habitat);

/// A cell of a table: null where there is no value.
Json cell_of(const habitat::TableColumn& column, double value);

/// The carried columns' names, changed where a computed column has one of them.
std::vector<std::string> carried_names(const Record& record,
                                       const std::vector<habitat::TableColumn>& columns);

/// What a report shows beside the cases. Each may be empty.
struct ReportParts {
    std::string labels_digest = {};
    /// As stability/summary.json and habitat_counts.csv have them.
    Json stability = {};
    std::string counts = {};
    std::string libraries = {};
};

void write_report(std::ostream& page, const Record& record, habitat::Store& store,
                  const ReportParts& parts, const habitat::Context& context);

// The rest is for a study in its folder.

/// Tells whether tables, a report or stability results belong to the present labels.
std::string labels_digest(const Record& record);

/// stability/summary.json; null unless it is of the labels with that digest.
Json stability_of(const std::filesystem::path& output, const std::string& labels);

/// Of the labels that a report shows; empty if it does not say.
std::string labels_digest_in(const std::filesystem::path& report);

/// Writes habitats.csv, lesions.csv and columns.csv. `stability` may be null.
void write_tables(const Record& record, habitat::Store& store, const Json& stability,
                  const habitat::Context& context);

/// Writes all tables and the report. Without `force`, only if they would change.
void write_results(const Record& record, const habitat::Context& context, bool force = true);

/// The models, features and labels of the cases that are done.
std::vector<std::filesystem::path> files_behind_labels(const Record& record);

/// Throws Error unless the folder has a run.json.
void require_study(const std::filesystem::path& output);

/// Its record. Throws Error unless the files behind its labels exist, pass `verify` and are
/// current.
Record finished_record(const std::filesystem::path& output,
                       const std::function<void(const std::filesystem::path&)>& verify);

/// Adds what a run that ended before the labels left out of such a record.
void judge_stored_labels(Record& record, const habitat::Context& context);

/// Checks the artifacts of an earlier run, and writes its tables and report again.
void rewrite_results(const std::filesystem::path& output);

}  // namespace chasm::pipeline
