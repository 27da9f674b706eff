#pragma once

// Whether a channel's values compare between cases. docs/preprocessing.md has the limits.

#include "habitat/case.hpp"
#include "habitat/study.hpp"

namespace chasm::habitat {

/// The spacing and the values of each image, without its modality and unit.
std::vector<ChannelKind> kinds_of(const PlacedCase& subject, const Settings& settings);

/// Gives `usual` the medians of those values.
ChannelScatter summarize_values(const std::vector<ChannelKind>& kinds, ChannelKind& usual);

/// Doubts a case whose channel has another gain or offset than `others`, whose facts those are.
void judge_values(const StudyCase& subject, std::size_t channel, const TrainingFacts& usual,
                  const std::string& others, const Settings& settings, const Context& context);

/// Doubts training cases that have no common scale, so that none of them is the odd one.
void judge_scales(const std::vector<const StudyCase*>& cases, const Settings& settings,
                  const Context& context);

}  // namespace chasm::habitat
