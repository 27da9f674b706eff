#include "habitat/habitat.hpp"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "habitat/memory_store.hpp"
#include "habitat/odd_values.hpp"
#include "habitat/survey.hpp"

namespace chasm::habitat {
namespace {

/// A cohort's study in memory, with the cases in the order of their ids.
class LibraryStudy {
public:
    LibraryStudy(const Cohort& cohort, Settings settings, std::int64_t room)
        : order(cohort.ids.size()),
          store(cohort.ids.size(), {std::bind_front(&LibraryStudy::load, this)}, settings_, room),
          cohort_(cohort),
          settings_(std::move(settings)) {
        if (order.empty()) {
            throw UsageError("the cohort has no case; give one");
        }
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t index) { return cohort.ids[index]; });
        for (const std::size_t index : order) {
            cases_.push_back({cohort.ids[index]});
        }
    }

    StudyFindings run(const StudyPlan& plan, const Context& context) {
        std::vector<StudyCase*> cases(cases_.size());
        std::ranges::transform(cases_, cases.begin(), [](StudyCase& own) { return &own; });
        StudyFindings findings;
        run_study(cases, settings_, plan, store, findings, context);
        return findings;
    }

    std::vector<std::size_t> order;
    MemoryStore store;

private:
    PlacedCase load(std::size_t index, bool is_first, const Context& context) {
        // A loader may fill the same arrays for each case, so the lock lasts until they are copied.
        auto turn =
            std::make_shared<std::pair<std::unique_lock<std::mutex>, std::shared_ptr<const void>>>(
                std::unique_lock(loading_), nullptr);
        Case subject = cohort_.load(order[index]);
        turn->second = std::exchange(subject.owner, turn);
        PlacedCase placed = place(std::move(subject), settings_, context);
        if (is_first) {
            cases_[index].facts.channels = kinds_of(placed, settings_);
        }
        return placed;
    }

    const Cohort& cohort_;
    Settings settings_;
    std::vector<StudyCase> cases_;
    std::mutex loading_;
};

Settings settled(const Cohort& cohort, Settings settings, const Context& context) {
    validate(settings);
    const bool needs_grids =
        settings.seeks_common_grid && !settings.resample_mm && cohort.ids.size() > 1;
    std::vector<std::vector<ChannelKind>> cases;
    for (std::size_t index = 0; needs_grids && index < cohort.ids.size(); ++index) {
        context.check();
        if (const Case subject = cohort.load(index);
            !subject.channels.empty() && subject.channels[0].has_spacing()) {
            cases.push_back({{"", "", upright_spacing(subject.channels[0].grid, settings)}});
        }
    }
    settle(settings, cases);
    return settings;
}

Trust label_cohort(const Model& model, const Cohort& cohort, bool is_whole,
                   const std::function<void(std::size_t, Prediction)>& take,
                   const Context& context) {
    LibraryStudy study(cohort, settings_for_new_cases(model), 0);
    StudyPlan plan{.model = SharedModel(SharedModel(), &model), .is_whole = is_whole};
    plan.labelled = [&](std::size_t index, const Context& own) -> Sequel {
        std::vector<RegionSummary> lesions;
        Prediction result{*study.store.labels(index, true, own),
                          study.store.description(index, [&](const Description& /*whole*/,
                                                             const RegionSummary& lesion) {
                              lesions.push_back(lesion);
                          })};
        result.description.lesions = std::move(lesions);
        return [&, index, result = std::move(result)]() mutable {
            take(study.order[index], std::move(result));
        };
    };
    return study.run(plan, context).trust.value_or(Trust{});
}

}  // namespace

Cohort::Cohort(const std::vector<Case>& cases)
    : load([cases](std::size_t index) { return cases.at(index); }) {
    std::ranges::transform(cases, std::back_inserter(ids), &Case::id);
}

Model fit(const Cohort& cohort, const Settings& settings, const Context& context) {
    LibraryStudy study(cohort, settled(cohort, settings, context), context.memory_bytes / 4);
    study.run({.end = StudyPlan::End::model}, context);
    return *study.store.model(0);
}

Prediction predict(const Model& model, const Case& subject, const Context& context) {
    Prediction only;
    label_cohort(
        model, Cohort({""}, [&](std::size_t /*only*/) { return subject; }), false,
        [&](std::size_t /*only*/, Prediction result) { only = std::move(result); }, context);
    return only;
}

Trust predict(const Model& model, const Cohort& cohort,
              const std::function<void(std::size_t, Prediction)>& take, const Context& context) {
    return label_cohort(model, cohort, true, take, context);
}

}  // namespace chasm::habitat
