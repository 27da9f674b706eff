#pragma once

// run.json, and each case's status.json. They get shared, so they hold no carried cell, and their
// messages are shareable().

#include <map>
#include <optional>

#include "habitat/study.hpp"
#include "io/image_file.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/corrections/estimates.hpp"
#include "pipeline/places.hpp"

namespace chasm::pipeline {

enum class State : std::uint8_t { unfinished, running, done, failed, interrupted };

struct InputFile {
    std::string sha256;
    /// Digests of its absolute path, and of its series, volume or labels. Empty: unknown.
    std::string place = {};
    std::string choice = {};
};

/// What a case's last run learned, so that the next need not decode its files. Empty: unknown.
struct Remembered {
    /// A digest of the files and how they are read.
    std::string sources;
    /// Those of the features stage, and a digest of all that they depend on.
    std::vector<std::string> warnings;
    std::string warned_for;
    /// What results need to overlay the first channel.
    io::NiftiForms forms;

    /// The channels that were DICOM PET.
    std::vector<int> dicom_pet;
    /// For each channel with an image: the cells of its io::Acquisition. Empty without DICOM.
    std::vector<std::vector<std::string>> acquisitions;
    /// Of a first channel from DICOM: the digest of its series, and route_to() its folder.
    std::string series;
    std::string route;
    /// Whether a header says that its pixels show text or a face.
    bool identifies = false;
    /// Keeps later stages from taking older features.
    bool features_failed = false;
    /// The fingerprint of the labels that habitats.nii.gz was made from, and the SHA-256 of that
    /// file and of confidence.nii.gz.
    std::array<std::string, 2> label_image;
    Estimates estimates;
};

/// Its warnings are shareable(), and its `failure` is whole only in the run in which it came about.
struct CaseStatus : habitat::StudyCase {
    /// Null in a record that was read.
    const Case* subject = nullptr;
    std::vector<std::string> carried = {};
    /// By role, such as "mask".
    std::map<std::string, InputFile> inputs = {};
    Remembered remembered = {};
    /// The fingerprint of the model, if its labels come from `chasm apply`.
    std::string applied_model = {};
    /// As Case has them.
    int patient = 0;
    int visit = 0;
};

struct Record : habitat::StudyFindings {
    Record() = default;
    /// For a run of those of the config's cases, or of all. The config must outlive it.
    explicit Record(const Config& study, const std::vector<std::string>& ids = {});

    int format = 0;
    std::string version;
    /// When and how it ran; only ever shown.
    Json circumstances = Json::object();
    /// Without its cases.
    Config config;
    State state = State::running;
    std::string error;
    /// In the order of their ids.
    std::vector<CaseStatus> cases;

    bool per_case() const { return config.design == Design::per_case; }
    /// Null if it has none of that id.
    const CaseStatus* find(const std::string& id) const;
    /// The places of the cases that have labels.
    std::vector<std::size_t> labelled() const;
    /// The study's, and then each case's under its id.
    std::vector<std::string> all_warnings() const;
    /// A message of a case, or with null of the study, as it may be stored.
    std::string shareable(const CaseStatus* status, const std::string& message) const;

    /// Runs habitat::run_study() on its cases, as its config and `plan` say.
    void run(habitat::Store& store, habitat::StudyPlan plan, const habitat::Context& context);
};

Json status_object(const Record& record, const CaseStatus& status);

void write_record(const Record& record, const std::filesystem::path& path);

/// Changes a run.json's "running" to "interrupted", and leaves any other alone.
void mark_interrupted(const std::filesystem::path& path);

/// A run.json without what grows with the cases. Null if it is absent or damaged.
Json read_record_head(const std::filesystem::path& path);

/// Those of the case whose folder this is; none if it has no status.json.
io::NiftiForms forms_in(const std::filesystem::path& folder);

/// Nothing if the file is absent or damaged.
std::optional<CaseStatus> read_status(const std::filesystem::path& path);

/// The ids in a run.json; none if it is absent or damaged.
std::vector<std::string> read_record_ids(const std::filesystem::path& path);

/// What the tables and the report need, from the run.json in that folder and the carried cells
/// beside it. Throws Json::exception for a damaged one.
Record record_from(Json object, const std::filesystem::path& output);

}  // namespace chasm::pipeline
