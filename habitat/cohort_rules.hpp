#pragma once

// What a study's cases must have in common, with each other and with a model.

#include "habitat/study.hpp"

namespace chasm::habitat {

/// Each channel has the modality and the unit that most cases have.
TrainingFacts facts_of(const std::vector<const StudyCase*>& cases, const Settings& settings);

/// Doubts a case that is of another kind. `others` is such as "the cohort's other cases".
void judge_kind(const StudyCase& subject, const TrainingFacts& usual, const std::string& others,
                const Settings& settings, const Context& context);

/// For each of a model's habitats, the number of the earlier model's that it stands for: one to
/// one, and as near as can be. Empty unless both have the same features and as many habitats.
std::vector<int> match_habitats(const Model& earlier, const Model& model);

/// Over the cases that have labels.
std::vector<HabitatProfile> profile_of(const std::vector<const StudyCase*>& cases);

}  // namespace chasm::habitat
