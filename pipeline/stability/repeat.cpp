#include "pipeline/stability/repeat.hpp"

#include "core/random.hpp"

namespace chasm::pipeline {

namespace {

/// Nobody looks at a repeat's pictures.
habitat::Settings for_repeats(habitat::Settings settings) {
    settings.surroundings = !settings.rings_mm.empty();
    return settings;
}

}  // namespace

Repeat::Repeat(const FinishedStudy& study, const Perturbation& perturbation)
    : settings(for_repeats(study.config.method)),
      store(study.cases.size(), source(study, perturbation), settings,
            study.context.memory_bytes / 8, false),
      study_(study),
      perturbation_(perturbation) {
    if (perturbation.half) {
        settings.region_features = false;
        settings.descriptors.clear();
        settings.rings_mm.clear();
    }
    for (const std::size_t index : study.cases) {
        cases.push_back({study.record.cases[index].id});
        // Noise is cut into as many habitats as the study has, also where it would be counted as
        // one.
        if (const auto count =
                static_cast<int>(study.record.cases[index].tally.value().habitat_voxels.size());
            perturbation.pure_noise) {
            settings.clustering.habitats =
                std::max(settings.clustering.habitats.value_or(2), count);
        }
    }
    if (study.applied) {
        habitat::Model model = *study.applied;
        model.settings = settings;
        store.use_model(std::make_shared<const habitat::Model>(std::move(model)));
    }
}

habitat::CaseSource Repeat::source(const FinishedStudy& study, const Perturbation& perturbation) {
    if (perturbation.resample_cases) {
        return {.load = {},
                .features = [&study](std::size_t place, const habitat::Context& context) {
                    return study.store.features(study.cases[place], context);
                }};
    }
    return {[&study, perturbation, whole = for_repeats(study.config.method)](
                std::size_t place, bool /*is_first*/, const habitat::Context& context) {
        return perturbed(
            *study.originals->of(place, study.config, study.record.cases[study.cases[place]], whole,
                                 context),
            whole, perturbation, place, context);
    }};
}

void Repeat::run(const decltype(habitat::StudyPlan::labelled)& labelled) {
    habitat::StudyPlan plan{.design = study_.config.design,
                            .model = store.model(0),
                            .failures = habitat::StudyPlan::Failures::train_on_others,
                            .labelled = labelled};
    const std::vector<std::vector<std::size_t>> patients = study_.patients();
    for (std::size_t draw = 0; draw < patients.size() && perturbation_.resample_cases; ++draw) {
        std::ranges::copy(patients[Random(perturbation_.seed).bits(draw) % patients.size()],
                          std::back_inserter(plan.training));
    }
    std::ranges::sort(plan.training);
    std::vector<habitat::StudyCase*> all(cases.size());
    std::ranges::transform(cases, all.begin(), [](habitat::StudyCase& own) { return &own; });
    habitat::Silent silent(study_.context.observer);
    habitat::StudyFindings findings;
    habitat::run_study(all, settings, plan, store, findings, study_.context.with(&silent));
}

}  // namespace chasm::pipeline
