#pragma once

// A study: the one sequence of the steps over a cohort, and the rules that hold between its cases.
// The program, Python and habitat/habitat.hpp all run it. They differ in the Store, which keeps the
// results in a folder or in memory.

#include "habitat/pool.hpp"
#include "habitat/trust.hpp"

namespace chasm::habitat {

/// What a store learns of a case with its features.
struct CaseFacts {
    /// Any texts that are equal only for the same images and region, and for the same first image.
    /// Empty if unknown.
    std::string content = {};
    std::string scan = {};
    /// For each channel that has an image, or none.
    std::vector<ChannelKind> channels = {};
    /// Unset if unknown.
    std::optional<bool> has_mask = std::nullopt;
};

struct StudyCase {
    /// Starts its messages, unless it is empty.
    std::string id;
    /// It is labelled, and never trained on.
    bool is_test = false;
    Doubts accepted = {};
    CaseFacts facts = {};

    std::vector<std::string> warnings = {};
    /// Empty unless it has failed.
    std::string failure = {};
    /// Whether it failed for what sets it apart from the others, and so was not trained on.
    bool is_left_out = false;
    /// Whether all that was asked of it is done.
    bool is_done = false;
    /// Whether a model that was given has been trained on its scan.
    bool was_trained_on = false;
    /// Set once it has labels. The values are Description::values.
    std::optional<Tally> tally = std::nullopt;
    std::vector<std::vector<ValueSummary>> values = {};
    /// With a model of its own.
    std::optional<Trust> trust = std::nullopt;
};

using SharedModel = std::shared_ptr<const Model>;

/// The cases that one model is trained on. One may come several times.
struct TrainingGroup {
    std::vector<std::size_t> cases;
    /// Whether the model belongs to its only case, and not to the cohort.
    bool is_own = false;
    TrainingFacts facts = {};
};

/// Where a study's results are. Threads may call it at once, but not to change one case.
class Store {
public:
    using TakeLesion = std::function<void(const Description&, const RegionSummary&)>;
    virtual ~Store() = default;

    virtual SharedFeatures features(std::size_t index, const Context& context) = 0;
    /// Without `by_row`, `units` and `supervoxels` may be empty.
    virtual std::shared_ptr<const Labels> labels(std::size_t index, bool by_row,
                                                 const Context& context) = 0;
    /// Its lesions are not in it, but handed over one by one.
    virtual Description description(std::size_t index, const TakeLesion& take_lesion = {}) = 0;
    /// The one that labels that case.
    virtual SharedModel model(std::size_t index) = 0;

    // These bring a result up to date with the functions below. A finished study needs none.

    /// Surrounds each piece of work on a case, on its thread.
    virtual void attend(std::size_t /*index*/, const std::function<void()>& work) { work(); }
    /// Also sets the case's facts.
    virtual void update_features(std::size_t /*index*/, const Context& /*context*/) {}
    /// Null if there is no model to label with.
    virtual SharedModel update_model(const TrainingGroup& group, const Context& /*context*/) {
        return model(group.cases.front());
    }
    /// With null, the case brings its labels. Nothing if they are not to be made now.
    virtual std::optional<Description> update_labels(std::size_t index, const Model* /*model*/,
                                                     const Context& /*context*/) {
        return description(index);
    }
    /// Once its training cases are labelled, the group's model gets its profile.
    virtual void keep_profile(const TrainingGroup& /*group*/,
                              const std::vector<HabitatProfile>& /*profile*/) {}
    /// For samples that exceed the memory; see CohortFeatures::store().
    virtual std::unique_ptr<som::SampleSource> store(const som::SampleSource& /*samples*/) {
        return nullptr;
    }
};

Map train_map(Store& store, const TrainingGroup& group, const Settings& settings,
              const Context& context);

/// describe() and the coherence. With the model that gave the labels, also whether they follow
/// noise.
Description measure(const Labels& labels, const CaseFeatures& features, const Settings& settings,
                    const Model* model, const Context& context);

/// The settings under which a model takes new cases: its own, on its grid.
Settings settings_for_new_cases(const Model& model);

/// "study.design": one model for all cases, or one for each.
enum class Design : std::uint8_t { cohort, per_case };

struct StudyPlan {
    enum class End : std::uint8_t { features, model, labels };
    /// What follows when a case fails.
    enum class Failures : std::uint8_t { throw_first, train_no_model, train_on_others };

    Design design = Design::cohort;
    /// With one, nothing is trained.
    SharedModel model = nullptr;
    /// Whether the cases bring their labels.
    bool describes = false;
    End end = End::labels;
    Failures failures = Failures::throw_first;
    /// Whether these are all of the cohort's cases, and so can be judged together.
    bool is_whole = true;
    /// Whether the cases are judged as for training, though it ends with their features.
    bool is_trial = false;
    /// In place of the cases that are no test cases.
    std::vector<std::size_t> training = {};
    /// Gives a warning the form in which it is kept. The case is null for one of the study.
    std::function<std::string(const StudyCase*, const std::string&)> kept_as = {};
    /// Called on a case's thread once it has labels, while the store has them at hand.
    std::function<Sequel(std::size_t index, const Context&)> labelled = {};
    /// Called on the calling thread.
    std::function<void(std::size_t index)> failed = {};
};

/// What is known of all cases together.
struct StudyFindings {
    std::vector<std::string> warnings = {};
    std::optional<Trust> trust = std::nullopt;
    /// Of the cases that are no test cases.
    std::vector<HabitatProfile> profile = {};
    /// Whether failures kept the cohort's model from being trained.
    bool is_untrained = false;
};

/// Fills in the cases and the findings as it goes. The store knows each case by its place.
void run_study(const std::vector<StudyCase*>& cases, const Settings& settings,
               const StudyPlan& plan, Store& store, StudyFindings& findings,
               const Context& context);

}  // namespace chasm::habitat
