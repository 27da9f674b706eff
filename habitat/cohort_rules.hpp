#pragma once

// What a study's cases must have in common, with each other and with a model.

#include "habitat/study.hpp"

namespace chasm::habitat {

/// Each channel has the modality and the unit that most cases have.
TrainingFacts facts_of(const std::vector<const StudyCase*>& cases);

/// Doubts a case that is of another kind. `others` is such as "the cohort's other cases".
void judge_kind(const StudyCase& subject, const TrainingFacts& usual, const std::string& others,
                const Settings& settings, const Context& context);

/// Over the cases that have labels.
std::vector<HabitatProfile> profile_of(const std::vector<const StudyCase*>& cases);

}  // namespace chasm::habitat
