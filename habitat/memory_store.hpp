#pragma once

#include <atomic>

#include "habitat/prepare.hpp"
#include "habitat/study.hpp"

namespace chasm::habitat {

/// Where the cases of a study in memory come from. Threads may call these at once.
struct CaseSource {
    /// `is_first` once for each case. That call may note its facts, and the others must give the
    /// same case.
    std::function<PlacedCase(std::size_t index, bool is_first, const Context&)> load;
    /// For cases that bring their labels.
    std::function<Labels(std::size_t index, const CaseFeatures&, const Context&)> adopt = {};
    /// In place of `load`: a store that has their features.
    std::function<SharedFeatures(std::size_t index, const Context&)> features = {};
};

/// Keeps features and labels in `room` bytes, and computes those that do not fit again when they
/// are needed.
class MemoryStore : public Store {
public:
    /// The settings must outlive it. Without `is_judged`, no coherence is measured.
    MemoryStore(std::size_t cases, CaseSource source, const Settings& settings, std::int64_t room,
                bool is_judged = true)
        : kept_(cases),
          source_(std::move(source)),
          settings_(settings),
          room_(room),
          is_judged_(is_judged) {}

    SharedFeatures features(std::size_t index, const Context& context) override;
    std::shared_ptr<const Labels> labels(std::size_t index, bool by_row,
                                         const Context& context) override;
    Description description(std::size_t index, const TakeLesion& take_lesion = {}) override;
    SharedModel model(std::size_t index) override {
        return kept_.at(index).model ? kept_[index].model : model_;
    }

    void attend(std::size_t index, const std::function<void()>& work) override;
    void update_features(std::size_t index, const Context& context) override;
    SharedModel update_model(const TrainingGroup& group, const Context& context) override;
    std::optional<Description> update_labels(std::size_t index, const Model* model,
                                             const Context& context) override;
    void keep_profile(const TrainingGroup& group,
                      const std::vector<HabitatProfile>& profile) override;

    /// For a study that trains none.
    void use_model(SharedModel model) { model_ = std::move(model); }

private:
    struct Kept {
        std::shared_ptr<const FeatureMaps> features;
        std::shared_ptr<const Labels> labels;
        Description description;
        SharedModel model;
        /// What it has taken of the room.
        std::int64_t bytes = 0;
    };

    std::shared_ptr<const FeatureMaps> compute(std::size_t index, bool is_first,
                                               const Context& context) const;
    Labels label(std::size_t index, const Model* model, const CaseFeatures& features,
                 const Context& context) const;

    std::vector<Kept> kept_;
    CaseSource source_;
    const Settings& settings_;
    std::atomic<std::int64_t> room_;
    bool is_judged_;
    SharedModel model_;
};

}  // namespace chasm::habitat
