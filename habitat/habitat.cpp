#include "habitat/habitat.hpp"

#include <numeric>

#include "habitat/kept_features.hpp"

namespace chasm::habitat {
namespace {

/// Puts the case's id before the errors and warnings of some work.
class InCase final : public Observer {
public:
    enum class Warnings : std::uint8_t { passed_on, known };

    template <class Work>
    static auto run(const std::string& id, Context context, Warnings warnings, const Work& work) {
        InCase observer("case " + id, context.observer, warnings);
        context.observer = context.observer != nullptr ? &observer : nullptr;
        return in_context(observer.name_, [&] { return work(context); });
    }

    void progress(std::string_view step, double share) override { outer_->progress(step, share); }
    bool cancelled() override { return outer_->cancelled(); }
    void warn(const std::string& text) override {
        if (warnings_ == Warnings::passed_on) {
            outer_->warn(name_ + ": " + text);
        }
    }

private:
    InCase(std::string name, Observer* outer, Warnings warnings)
        : name_(std::move(name)), outer_(outer), warnings_(warnings) {}

    std::string name_;
    Observer* outer_;
    Warnings warnings_;
};

std::vector<std::size_t> order_of(const Cohort& cohort) {
    if (cohort.ids.empty()) {
        throw UsageError("the cohort has no case; give one");
    }
    std::vector<std::size_t> order(cohort.ids.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return cohort.ids[index]; });
    return order;
}

class ExtractedCohort final : public KeptFeatures {
public:
    ExtractedCohort(const Cohort& cohort, const Settings& settings, const Context& context)
        : KeptFeatures(context),
          cohort_(cohort),
          settings_(settings),
          context_(context),
          order_(order_of(cohort)) {}

    std::size_t size() const override { return order_.size(); }

    std::string digest(std::size_t index) override {
        return with_case(index, [&](Case subject, const Context& context) {
            return place(std::move(subject), settings_, context).digest();
        });
    }

private:
    FeatureMaps compute(std::size_t index) override {
        return with_case(index, [&](Case subject, const Context& context) {
            PlacedCase placed = place(std::move(subject), settings_, context);
            return extract(prepare(std::move(placed), settings_, context), settings_, context,
                           Keep::on_card);
        });
    }

    template <class Work>
    std::invoke_result_t<Work, Case, Context> with_case(std::size_t index, const Work& work) const {
        return InCase::run(
            cohort_.ids[order_[index]], context_,
            seen(index) ? InCase::Warnings::known : InCase::Warnings::passed_on,
            [&](const Context& context) { return work(cohort_.load(order_[index]), context); });
    }

    const Cohort& cohort_;
    const Settings& settings_;
    const Context& context_;
    std::vector<std::size_t> order_;
};

std::pair<Prediction, Tally> predict_and_judge(const Model& model, const Case& subject,
                                               const Context& context) {
    const Settings& settings = model.settings;
    const FeatureMaps features =
        extract(prepare(subject, settings, context), settings, context, Keep::on_both);
    Prediction result{predict(model, features, context), {}};
    result.description = describe(result.labels, features, settings, context);
    Tally counts = tally(result.description, features, settings, context);
    judge_new_case(counts, model.map, context);
    return {std::move(result), std::move(counts)};
}

}  // namespace

Cohort::Cohort(const std::vector<Case>& cases)
    : load([cases](std::size_t index) { return cases.at(index); }) {
    std::ranges::transform(cases, std::back_inserter(ids), &Case::id);
}

Model fit(const Cohort& cohort, const Settings& settings, const Context& context) {
    judge_settings(settings, context);
    ExtractedCohort features(cohort, settings, context);
    Model model{settings, train_map(features, settings, context), {}};
    model.habitats = cluster_units(model.map, settings, context);
    return model;
}

Prediction predict(const Model& model, const Case& subject, const Context& context) {
    return predict_and_judge(model, subject, context).first;
}

Trust predict(const Model& model, const Cohort& cohort,
              const std::function<void(std::size_t, Prediction)>& take, const Context& context) {
    std::vector<Tally> tallies;
    for (const std::size_t index : order_of(cohort)) {
        auto [result, counts] = InCase::run(
            cohort.ids[index], context, InCase::Warnings::passed_on,
            [&](const Context& own) { return predict_and_judge(model, cohort.load(index), own); });
        tallies.push_back(std::move(counts));
        take(index, std::move(result));
    }
    return judge_habitats(tallies, model.habitats, context);
}

}  // namespace chasm::habitat
