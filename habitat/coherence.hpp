#pragma once

// Tells tissue from noise. A feature's coherence is its correlation between voxels that lie too far
// apart to share a window or a grain of noise. docs/methods.md defines it.

#include "habitat/case_features.hpp"
#include "habitat/context.hpp"
#include "habitat/settings.hpp"

namespace chasm::habitat {

/// A case whose features all have less shows no spatial structure.
inline constexpr double least_coherence = 0.1;

/// For each feature, means over pairs of voxels. Their ratio is the coherence, and the cases of a
/// cohort add up. Both are 0 without pairs.
struct PairMoments {
    std::vector<double> shared;
    std::vector<double> total;
};

/// Of the features as `scaling` compresses them; if that is null, as the case's own would.
PairMoments pair_moments(const CaseFeatures& features, const Settings& settings,
                         const som::Scaling* scaling, const Context& context = {});

/// The largest of the case's own, less what chance adds in a small region; 0 for constant features,
/// and NaN for a region too small to tell.
double case_coherence(const CaseFeatures& features, const Settings& settings,
                      const Context& context = {});

/// For each channel, the share of its values' variance that neighboring voxels do not have in
/// common. NaN without neighbors. That share of the values at either end is clipped first, so that
/// a few edges do not pass for a clean image.
std::vector<double> noise_shares(const CaseFeatures& whole, const Settings& settings,
                                 const Context& context = {}, double tail = 0);

}  // namespace chasm::habitat
