#pragma once

#include "pipeline/study/planner.hpp"
#include "pipeline/study/stages.hpp"

namespace chasm::pipeline {

/// The stages of one case, and its status.json. That file also remembers which content the case's
/// files had, so that a later run need not decode them.
class CaseWork {
public:
    CaseWork(Run& run, Planner& planner, const Case& subject)
        : run_(run),
          planner_(planner),
          subject_(subject),
          status_(run.record.cases[subject.id] = {subject.id, subject.carried}) {
        status_.is_test = subject.is_test;
    }

    const Case& subject() const { return subject_; }
    std::filesystem::path folder() const { return run_.case_folder(subject_); }
    CaseStatus& status() { return status_; }
    /// Whole, where the status has only what is shareable().
    const std::string& error() const { return error_; }
    bool failed() const { return status_.state == State::failed; }

    /// Runs `work` with the case's folder locked, notes and tells a failure, and saves the status.
    void attempt_here(const std::function<void()>& work);
    /// The same, but throws for a failure. Returns what it changed, for adopt() in the parent.
    std::string attempt_in_worker(const std::function<void()>& work);
    void adopt(const std::string& bytes);

    /// Brings features.h5 up to date as far as the request goes, and sets its fingerprint.
    void update_features();
    const std::string& features_fingerprint() const { return features_fingerprint_; }
    const std::string& features_inputs() const { return features_inputs_; }

    /// `model` has only its fingerprint in a dry run.
    void update_labels(const StoredModel& model);
    /// Likewise from the case's own label image.
    void adopt_labels();

private:
    void attempt(const std::function<void()>& work);
    void open_folder();
    void save_status();
    /// Records the files' digests, and returns a digest of all that decides their content.
    std::string describe_sources();

    /// A digest of all that the features stage's warnings depend on.
    std::string warnings_key(const Provenance& provenance) const;
    Provenance update_first_artifact();
    void correct_images(CaseImages& images);
    /// `origin` is a digest of what makes them. Returns whether they were not current.
    bool update_labels(const std::string& origin, const Labeller& labeller);
    void repeat_warnings();
    void update_label_images(const std::string& labels_fingerprint, bool stale);

    Run& run_;
    Planner& planner_;
    const Case& subject_;
    CaseStatus& status_;
    bool opened_ = false;
    std::string error_;
    std::string features_fingerprint_;
    std::string features_inputs_;
};

}  // namespace chasm::pipeline
