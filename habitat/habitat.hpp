#pragma once

// The whole method on arrays. Start here:
//
//     const Model model = fit(cases, settings, context);
//     const Prediction result = predict(model, cases.front(), context);
//
// Settings and Context may be left at their defaults. The results have the program's bits. Nothing
// is global, so threads may call these at once, and share a Model. The steps behind them can also
// be called one by one: prepare(), extract(), train_map(), cluster_units(), predict(), describe().

#include "habitat/channel_values.hpp"
#include "habitat/coherence.hpp"
#include "habitat/extract.hpp"
#include "habitat/features.hpp"
#include "habitat/trust.hpp"

namespace chasm::habitat {

/// Cases that are loaded when their turn comes, one at a time, so that they need not fit in memory
/// together. They are taken in the order of their ids, and by any of the context's threads.
struct Cohort {
    /// `loader(index)` may be called several times for a case, and must give the same one.
    Cohort(std::vector<std::string> case_ids, std::function<Case(std::size_t)> loader)
        : ids(std::move(case_ids)), load(std::move(loader)) {}
    Cohort(const std::vector<Case>& cases);
    Cohort(const Case& only) : Cohort(std::vector{only}) {}

    std::vector<std::string> ids;
    std::function<Case(std::size_t)> load;
};

/// Keeps the cases' features in a quarter of the context's memory, and computes those that do not
/// fit again when they are needed. Errors and warnings name their case.
Model fit(const Cohort& cohort, const Settings& settings = {}, const Context& context = {});

struct Prediction {
    Labels labels;
    Description description;
};

Prediction predict(const Model& model, const Case& subject, const Context& context = {});

/// Hands over each case's result with its index in the cohort, and then judges them together.
Trust predict(const Model& model, const Cohort& cohort,
              const std::function<void(std::size_t, Prediction)>& take,
              const Context& context = {});

}  // namespace chasm::habitat
