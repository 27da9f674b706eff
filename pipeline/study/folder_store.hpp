#pragma once

// A study's folder as a store. A stage runs only where the fingerprint of its artifact is not the
// wanted one. A case's status.json remembers which content its files had, so that a later run need
// not decode them.

#include <mutex>
#include "pipeline/clock.hpp"
#include "pipeline/study/case_images.hpp"
#include "pipeline/study/stored_results.hpp"
#include "pipeline/study/study.hpp"

namespace chasm::pipeline {

/// What a line of the log says of a trained map.
std::string summary_of_map(const habitat::Map& map, const habitat::Settings& settings,
                           const habitat::Context& context);

/// Every model that it is given must be a StoredModel.
class FolderStore final : public StoredResults {
public:
    /// All must outlive it.
    FolderStore(const Config& config, const Request& request, Record& record, StageClock& clock)
        : StoredResults(record),
          config_(config),
          request_(request),
          record_(record),
          clock_(clock),
          known_(record.cases.size()) {}

    habitat::SharedFeatures features(std::size_t index, const habitat::Context& context) override;

    /// Holds the case's lock, and saves its status.
    void attend(std::size_t index, const std::function<void()>& work) override;
    void update_features(std::size_t index, const habitat::Context& context) override;
    habitat::SharedModel update_model(const habitat::TrainingGroup& group,
                                      const habitat::Context& context) override;
    std::optional<habitat::Description> update_labels(std::size_t index,
                                                      const habitat::Model* model,
                                                      const habitat::Context& context) override;
    void keep_profile(const habitat::TrainingGroup& group,
                      const std::vector<habitat::HabitatProfile>& profile) override;
    std::unique_ptr<som::SampleSource> store(const som::SampleSource& samples) override;

private:
    struct Known {
        bool is_opened = false;
        /// Of its features.h5.
        std::string fingerprint;
        /// Those features, if they have stayed on a card, until it is labelled.
        gpu::SharedRows card_rows;
    };

    bool wants(Stage stage) const { return request_.stages.has(stage); }
    /// Calls `make`, which returns what it did, unless the artifact in `folder` is current or the
    /// run is dry. Returns whether it was not current.
    bool update(Stage stage, const std::filesystem::path& folder, const Provenance& provenance,
                const std::function<std::string()>& make);
    /// The provenance of an artifact that this run does not make. Throws Error unless it is intact
    /// and has the config's settings, and the inputs if any are given.
    Provenance require(const std::filesystem::path& folder, Kind kind,
                       const std::string& inputs = "") const;
    void save_status(std::size_t index) const;

    // In folder_features.cpp.
    Provenance update_first_artifact(std::size_t index, const habitat::Context& context);
    void repeat_warnings(std::size_t index, const habitat::Context& context) const;

    habitat::SharedModel existing_model(const habitat::TrainingGroup& group);
    std::string label_case(std::size_t index, const habitat::Model* model,
                           const Provenance& provenance, const habitat::Context& context);
    void update_label_images(std::size_t index, const std::string& fingerprint, bool is_stale,
                             const habitat::Context& context);

    const Config& config_;
    const Request& request_;
    Record& record_;
    StageClock& clock_;
    std::vector<Known> known_;
    std::once_flag model_copied_;
};

}  // namespace chasm::pipeline
