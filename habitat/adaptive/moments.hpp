#pragma once

// How much of each feature the two ends of a pair of voxels have in common.

#include "habitat/adaptive/count.hpp"
#include "habitat/coherence.hpp"

namespace chasm::habitat::adaptive {

/// Pairs are taken about their case's mean, so what sets cases apart does not count.
PairMoments moments_over(const CaseRows& subject, const Pairs& pairs, const Context& context);

void add_to(PairMoments& sums, const PairMoments& own);

double correlation_in(const PairMoments& moments, std::size_t column);

}  // namespace chasm::habitat::adaptive
