#include "habitat/memory_store.hpp"

#include "habitat/extract.hpp"

namespace chasm::habitat {

std::shared_ptr<const FeatureMaps> MemoryStore::compute(std::size_t index, bool is_first,
                                                        const Context& context) const {
    // A card that may be given up must not have the only copy.
    auto maps = std::make_shared<FeatureMaps>(
        context.execution.backend == Backend::cuda && context.cards == nullptr ? Keep::on_card
                                                                               : Keep::on_both);
    extract(source_.load(index, is_first, context), settings_, context, *maps);
    return maps;
}

Labels MemoryStore::label(std::size_t index, const Model* model, const CaseFeatures& features,
                          const Context& context) const {
    return model != nullptr ? predict(*model, features, context)
                            : source_.adopt(index, features, context);
}

SharedFeatures MemoryStore::features(std::size_t index, const Context& context) {
    if (source_.features) {
        return source_.features(index, context);
    }
    Silent silent(context.observer);
    return kept_.at(index).features ? kept_[index].features
                                    : compute(index, false, context.with(&silent));
}

std::shared_ptr<const Labels> MemoryStore::labels(std::size_t index, bool /*by_row*/,
                                                  const Context& context) {
    Silent silent(context.observer);
    return kept_.at(index).labels
               ? kept_[index].labels
               : std::make_shared<const Labels>(label(
                     index, model(index).get(), *features(index, context), context.with(&silent)));
}

Description MemoryStore::description(std::size_t index, const TakeLesion& take_lesion) {
    Description whole = kept_.at(index).description;
    for (const RegionSummary& lesion : std::exchange(whole.lesions, {})) {
        if (take_lesion) {
            take_lesion(whole, lesion);
        }
    }
    return whole;
}

void MemoryStore::attend(std::size_t index, const std::function<void()>& work) {
    work();
    Kept& own = kept_.at(index);
    const std::int64_t bytes = (own.features ? own.features->bytes() : 0) +
                               (own.labels ? std::ssize(own.labels->values.values()) +
                                                 4 * (std::ssize(own.labels->confidence.values()) +
                                                      2 * std::ssize(own.labels->units))
                                           : 0);
    const std::int64_t left = room_ -= bytes - std::exchange(own.bytes, bytes);
    if (left < 0) {
        room_ += std::exchange(own.bytes, 0);
        own.features.reset();
        own.labels.reset();
    }
}

void MemoryStore::update_features(std::size_t index, const Context& context) {
    if (!source_.features) {
        kept_.at(index).features = compute(index, true, context);
    }
}

SharedModel MemoryStore::update_model(const TrainingGroup& group, const Context& context) {
    Model model{settings_, train_map(*this, group, settings_, context), {}, group.facts};
    model.habitats = cluster_units(model.map, settings_, context);
    return (group.is_own ? kept_.at(group.cases.front()).model : model_) =
               std::make_shared<const Model>(std::move(model));
}

std::optional<Description> MemoryStore::update_labels(std::size_t index, const Model* model,
                                                      const Context& context) {
    Kept& own = kept_.at(index);
    const SharedFeatures maps = features(index, context);
    own.features = std::dynamic_pointer_cast<const FeatureMaps>(source_.features ? nullptr : maps);
    own.labels = std::make_shared<const Labels>(label(index, model, *maps, context));
    own.description = is_judged_ ? measure(*own.labels, *maps, settings_, model, context)
                                 : describe(*own.labels, *maps, settings_, context);
    return description(index);
}

void MemoryStore::keep_profile(const TrainingGroup& group,
                               const std::vector<HabitatProfile>& profile) {
    SharedModel& kept = group.is_own ? kept_.at(group.cases.front()).model : model_;
    Model model = *kept;
    model.profile = profile;
    kept = std::make_shared<const Model>(std::move(model));
}

}  // namespace chasm::habitat
