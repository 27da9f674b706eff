#pragma once

// run.json, and each case's status.json. They get shared, so they hold no carried cell, and their
// messages are shareable().

#include <map>
#include <optional>

#include "habitat/trust.hpp"
#include "io/image_file.hpp"
#include "pipeline/clock.hpp"
#include "pipeline/config/cases.hpp"
#include "pipeline/corrections/estimates.hpp"

namespace chasm::pipeline {

enum class State : std::uint8_t { unfinished, running, done, failed, interrupted };

struct InputFile {
    std::string sha256;
    /// Digests of its absolute path, and of its series, volume or labels. Empty: unknown.
    std::string place = {};
    std::string choice = {};
};

std::string place_of(const std::filesystem::path& file);

/// What a case's last run learned, so that the next need not decode its files. Empty: unknown.
struct Remembered {
    /// A digest of the files and how they are read, and of the case that they gave.
    std::string sources;
    std::string content;
    /// Those of the features stage, and a digest of all that they depend on.
    std::vector<std::string> warnings;
    std::string warned_for;
    /// What results need to overlay the first channel.
    io::NiftiForms forms;
    /// For each channel.
    std::vector<std::string> units;
    /// The channels that were DICOM PET.
    std::vector<int> dicom_pet;
    /// Whether a header says that its pixels show text or a face.
    bool identifies = false;
    /// Keeps later stages from taking older features.
    bool features_failed = false;
    /// The fingerprint of the labels that habitats.nii.gz was made from, and the SHA-256 of that
    /// file and of confidence.nii.gz.
    std::array<std::string, 2> label_image;
    Estimates estimates;
};

struct CaseStatus {
    std::string id;
    std::vector<std::string> carried = {};
    State state = State::unfinished;
    std::string error = {};
    std::vector<std::string> warnings = {};
    /// By role, such as "mask".
    std::map<std::string, InputFile> inputs = {};
    Remembered remembered = {};
    /// Set once it has labels.
    std::optional<habitat::Tally> tally = std::nullopt;
    /// With a model of its own.
    std::optional<habitat::Trust> trust = std::nullopt;
    /// The fingerprint of the model, if its labels come from `chasm apply`.
    std::string applied_model = {};
    bool is_test = false;
    /// Whether it has a mask or labels of its own.
    bool has_region() const { return inputs.contains("mask") || inputs.contains("habitats"); }
};

struct Record {
    std::string version;
    /// When and how it ran; only ever shown.
    Json circumstances;
    /// Resolved.
    Json config;
    std::vector<std::string> carried_columns;
    /// The model that was applied; empty if it trained.
    std::string model;
    /// Whether the labels were made elsewhere, so that there is no model.
    bool described = false;
    /// See Cohort.
    bool ids_from_files = false;
    State state = State::running;
    std::string error;
    std::vector<std::string> warnings;
    std::map<std::string, CaseStatus> cases;
    std::optional<habitat::Trust> trust;
    std::map<Stage, StageSeconds> seconds;
    /// The place_in_turns() of the last warnings, which keeps them in the order of the cases.
    std::vector<std::size_t> warning_places;

    bool per_case() const { return config.at("study").at("design") == "per_case"; }
    /// Notes and prints a warning of a case, or with an empty id one of the study.
    void warn(const std::string& id, const std::string& warning,
              const std::vector<CaseFile>& files = {});
    /// Only notes one that has been printed.
    void note(const std::string& text);
    /// The ids of the cases that are done and have labels.
    std::vector<std::string> labelled_ids() const;
};

Json status_object(const CaseStatus& status);
/// All but its carried cells, from an object that has not been through text.
CaseStatus status_from(const Json& object);

void write_record(const Record& record, const std::filesystem::path& path);

/// Changes a run.json's "running" to "interrupted", and leaves any other alone.
void mark_interrupted(const std::filesystem::path& path);

/// A run.json without what grows with the cases. Null if it is absent or damaged.
Json read_record_head(const std::filesystem::path& path);

/// Those of the case whose folder this is; none if it has no status.json.
io::NiftiForms forms_in(const std::filesystem::path& folder);

/// Its inputs, its applied model and what it remembers. Nothing if the file is absent or damaged.
std::optional<CaseStatus> read_status(const std::filesystem::path& path);

/// The ids in a run.json; none if it is absent or damaged.
std::vector<std::string> read_record_ids(const std::filesystem::path& path);

/// What the tables and the report need, from the run.json in that folder and the carried cells
/// beside it. Throws Json::exception for a damaged one.
Record record_from(const Json& object, const std::filesystem::path& output);

}  // namespace chasm::pipeline
