#include "habitat/study.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <numeric>

#include "core/problems.hpp"
#include "habitat/clusterer.hpp"
#include "habitat/coherence.hpp"
#include "habitat/cohort_rules.hpp"
#include "habitat/odd_values.hpp"

namespace chasm::habitat {
namespace {

/// Keeps warnings, and passes them on under the case's name.
class Minutes final : public Relay {
public:
    Minutes(const Context& context, const StudyPlan& plan, const StudyCase* subject,
            std::vector<std::string>& kept)
        : Relay(context.observer), plan_(plan), subject_(subject), kept_(kept) {}

    void warn(const std::string& text) override {
        kept_.push_back(plan_.kept_as ? plan_.kept_as(subject_, text) : text);
        Relay::warn(subject_ == nullptr || subject_->id.empty()
                        ? text
                        : fmt::format("case {}: {}", subject_->id, text));
    }

private:
    const StudyPlan& plan_;
    const StudyCase* subject_;
    std::vector<std::string>& kept_;
};

class Study {
public:
    Study(const std::vector<StudyCase*>& cases, const Settings& settings, const StudyPlan& plan,
          Store& store, StudyFindings& findings, const Context& context)
        : cases_(cases),
          settings_(settings),
          plan_(plan),
          store_(store),
          findings_(findings),
          context_(context),
          minutes_(context, plan, nullptr, findings.warnings) {}

    void run() {
        const bool trains = !plan_.model && !plan_.describes;
        if (trains && plan_.end > StudyPlan::End::features) {
            judge_settings(settings_, context_.with(&minutes_));
        }
        if (trains && plan_.design == Design::cohort) {
            run_with_shared_model();
            return;
        }
        each(sound(), "label", [&](std::size_t index, const Context& own) {
            store_.update_features(index, own);
            return trains ? run_alone(index, own) : run_new_case(index, own);
        });
        if (plan_.model) {
            judge_cohort(*plan_.model);
        }
    }

private:
    using CaseWork = std::function<Sequel(std::size_t, const Context&)>;

    std::vector<std::size_t> sound(bool with_test_cases = true) const {
        std::vector<std::size_t> indices(cases_.size());
        std::iota(indices.begin(), indices.end(), 0);
        std::erase_if(indices, [&](std::size_t index) {
            return !cases_[index]->failure.empty() || (cases_[index]->is_test && !with_test_cases);
        });
        return indices;
    }

    std::vector<const StudyCase*> cases_at(const std::vector<std::size_t>& indices) const {
        std::vector<const StudyCase*> chosen(indices.size());
        std::ranges::transform(indices, chosen.begin(),
                               [&](std::size_t index) { return cases_[index]; });
        return chosen;
    }

    void noting_failure(StudyCase& subject, const std::function<void()>& work) const {
        if (plan_.failures == StudyPlan::Failures::throw_first) {
            work();
            return;
        }
        std::string message;
        try {
            work();
        } catch (const Error& error) {
            message = error.what();
        } catch (const std::filesystem::filesystem_error& error) {
            message = fmt::format("cannot use {}: {}; check the path and its permissions",
                                  error.path1().string(), error.code().message());
        } catch (const std::bad_alloc&) {
            message =
                "there is not enough memory; lower memory_mb, crop the image, or use a larger "
                "machine";
        }
        subject.failure = subject.failure.empty() ? message : subject.failure;
    }

    Sequel attempt(std::size_t index, const CaseWork& work, const Context& context) {
        StudyCase& subject = *cases_[index];
        Minutes minutes(context, plan_, &subject, subject.warnings);
        Sequel sequel;
        const auto attend = [&] {
            noting_failure(subject, [&] {
                store_.attend(index, [&] {
                    noting_failure(subject, [&] { sequel = work(index, context.with(&minutes)); });
                });
            });
        };
        subject.id.empty() ? attend() : in_context("case " + subject.id, attend);
        if (!subject.failure.empty() && plan_.failed) {
            return [this, index] { plan_.failed(index); };
        }
        return sequel;
    }

    void each(const std::vector<std::size_t>& indices, std::string_view step,
              const CaseWork& work) {
        for_each_case(context_, indices.size(), step, [&](std::size_t place, const Context& own) {
            return attempt(indices[place], work, own);
        });
    }

    void run_with_shared_model() {
        each(sound(), "features", [&](std::size_t index, const Context& own) {
            store_.update_features(index, own);
            cases_[index]->is_done = plan_.end == StudyPlan::End::features;
            return Sequel();
        });
        if (plan_.is_whole) {
            judge_together();
        }
        TrainingGroup group{plan_.training.empty() ? sound(false) : plan_.training};
        findings_.is_untrained =
            plan_.is_whole &&
            (group.cases.empty() || (plan_.failures == StudyPlan::Failures::train_no_model &&
                                     std::ranges::any_of(cases_, [](const StudyCase* own) {
                                         return !own->failure.empty() && !own->is_test;
                                     })));
        if (plan_.end == StudyPlan::End::features || findings_.is_untrained || sound().empty()) {
            return;
        }
        group.facts = facts_of(cases_at(group.cases), settings_);
        const SharedModel model = store_.update_model(group, context_.with(&minutes_));
        each(sound(), "label", [&](std::size_t index, const Context& own) {
            if (model && !plan_.is_whole) {
                judge_against(*model, *cases_[index], own);
            }
            return label(index, model.get(), cases_[index]->is_test, own);
        });
        if (model && judge_cohort(*model)) {
            store_.keep_profile(group, findings_.profile);
        }
    }

    /// Fails the cases that do not go with the training cases.
    void judge_together() {
        const TrainingFacts usual = facts_of(cases_at(sound(false)), settings_);
        std::map<std::string, std::string> ids;
        for (const StudyCase* subject : cases_at(sound(false))) {
            ids.emplace(subject->facts.scan, subject->id);
        }
        const CaseWork judge = [&](std::size_t index, const Context& own) {
            StudyCase& subject = *cases_[index];
            subject.is_left_out = true;
            judge_kind(subject, usual, "the cohort's other cases", settings_, own);
            subject.is_left_out = false;
            if (subject.is_test && usual.scans.contains(subject.facts.scan)) {
                own.doubt(Doubt::test_case_in_training, subject.accepted,
                          fmt::format(
                              R"(it is a test case, but has the image of the training case "{}", )"
                              "so it tests nothing; put both in one set, or remove the double",
                              ids.at(subject.facts.scan)));
            }
            return Sequel();
        };
        // Only a case with something to note needs the store's attention.
        std::vector<std::size_t> noted = sound();
        std::erase_if(noted, [&](std::size_t index) {
            StudyCase strict{.id = "", .facts = cases_[index]->facts};
            Problems problems;
            problems.attempt([&] { judge_kind(strict, usual, "", settings_, {}); });
            return !problems.any() &&
                   !(cases_[index]->is_test && usual.scans.contains(strict.facts.scan));
        });
        each(noted, "", judge);
        if (plan_.end > StudyPlan::End::features || plan_.is_trial) {
            judge_scales(cases_at(sound(false)), settings_, context_.with(&minutes_));
        }
    }

    void judge_against(const Model& model, const StudyCase& subject, const Context& context) const {
        judge_kind(subject, model.training, "the model's training cases", settings_, context);
        if (subject.is_test && model.training.scans.contains(subject.facts.scan)) {
            context.doubt(Doubt::test_case_in_training, subject.accepted,
                          "the model was trained on its images, so it tests nothing; remove its "
                          "double, or if it was a training case, train again without it");
        }
        if (model.training.had_masks && subject.facts.has_mask == false) {
            context.doubt(
                Doubt::no_mask, subject.accepted,
                R"(it has no mask though the model's training cases had, so its whole image would be the region; give it a "mask")");
        }
    }

    Sequel run_new_case(std::size_t index, const Context& context) {
        StudyCase& subject = *cases_[index];
        if (plan_.model) {
            judge_against(*plan_.model, subject, context);
            subject.was_trained_on = plan_.model->training.scans.contains(subject.facts.scan);
        }
        return label(index, plan_.model.get(), !subject.was_trained_on, context);
    }

    Sequel run_alone(std::size_t index, const Context& context) {
        StudyCase& subject = *cases_[index];
        const TrainingGroup group{{index}, true, facts_of({&subject}, settings_)};
        const SharedModel model =
            plan_.end > StudyPlan::End::features ? store_.update_model(group, context) : nullptr;
        Sequel sequel = label(index, model.get(), false, context);
        if (subject.tally) {
            subject.trust = judge_habitats({*subject.tally}, *model, context);
            store_.keep_profile(group, profile_of({&subject}));
        }
        return sequel;
    }

    Sequel label(std::size_t index, const Model* model, bool is_new, const Context& context) {
        StudyCase& subject = *cases_[index];
        const std::optional<Description> description =
            plan_.end == StudyPlan::End::labels && (model != nullptr || plan_.describes)
                ? store_.update_labels(index, model, context)
                : std::nullopt;
        if (description) {
            const Tally& counts =
                subject.tally.emplace(tally(*description, model != nullptr ? context : Context{}));
            subject.values = description->values;
            if (model != nullptr) {
                judge_coherence(counts, settings_, context);
            }
            if (model != nullptr && is_new) {
                judge_new_case(counts, model->map, context);
            }
        }
        Sequel sequel = description && plan_.labelled ? plan_.labelled(index, context) : nullptr;
        subject.is_done = true;
        return sequel;
    }

    /// Returns whether there were labels to judge.
    bool judge_cohort(const Model& model) {
        // These warnings lead to other settings, so test cases have no say in them.
        std::vector<const StudyCase*> judged = cases_at(sound(false));
        std::erase_if(judged, [](const StudyCase* subject) { return !subject->tally; });
        if (judged.empty() || !plan_.is_whole) {
            return false;
        }
        std::vector<Tally> tallies(judged.size());
        std::ranges::transform(judged, tallies.begin(),
                               [](const StudyCase* own) { return own->tally.value(); });
        findings_.trust = judge_habitats(tallies, model, context_.with(&minutes_));
        findings_.profile = profile_of(judged);
        return true;
    }

    const std::vector<StudyCase*>& cases_;
    const Settings& settings_;
    const StudyPlan& plan_;
    Store& store_;
    StudyFindings& findings_;
    const Context& context_;
    Minutes minutes_;
};

}  // namespace

Map train_map(Store& store, const TrainingGroup& group, const Settings& settings,
              const Context& context) {
    struct Features final : CohortFeatures {
        Features(Store& all, const TrainingGroup& chosen) : results(all), cases(chosen.cases) {}
        std::size_t size() const override { return cases.size(); }
        SharedFeatures open(std::size_t place, const Context& own) override {
            return results.features(cases[place], own);
        }
        std::unique_ptr<som::SampleSource> store(const som::SampleSource& samples) override {
            return results.store(samples);
        }

        Store& results;
        const std::vector<std::size_t>& cases;
    } features(store, group);
    return train_map(features, settings, context);
}

Description measure(const Labels& labels, const CaseFeatures& features, const Settings& settings,
                    const Model* model, const Context& context) {
    Description description = describe(labels, features, settings, context);
    description.coherence = case_coherence(features, settings, context);
    if (model != nullptr) {
        clusterer_of(settings).judge(*model, features, context, description);
    }
    return description;
}

Settings settings_for_new_cases(const Model& model) {
    Settings settings = model.settings;
    settings.common_grid = settings.seeks_common_grid ? model.training.grid : CommonGrid{};
    return settings;
}

void run_study(const std::vector<StudyCase*>& cases, const Settings& settings,
               const StudyPlan& plan, Store& store, StudyFindings& findings,
               const Context& context) {
    Study(cases, settings, plan, store, findings, context).run();
}

}  // namespace chasm::habitat
