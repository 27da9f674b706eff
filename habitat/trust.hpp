#pragma once

// Clustering always returns habitats. These look for signs that they mean nothing, and warn.

#include "habitat/describe.hpp"

namespace chasm::habitat {

/// Odd and even slices of noise agree less.
inline constexpr double least_split_agreement = 0.2;

/// The few numbers of a Description that a whole cohort's are judged by.
struct Tally {
    /// All of the region's.
    std::int64_t voxels = 0;
    std::vector<std::int64_t> habitat_voxels;
    std::vector<std::int64_t> rim_voxels;
    double quantization_error = 0;
    std::array<double, 3> spacing{};
    /// See case_coherence(); NaN if unknown.
    double coherence = NAN;
    /// As Description has them.
    double split_agreement = NAN;
    bool divides_noise = false;
};

struct Trust {
    double largest_share = 0;
    /// The share of the voxels whose window reaches outside the region: of all, and of each
    /// habitat.
    double rim_share = 0;
    std::vector<double> habitat_rim_shares = {};
    /// Of the labels' entropy, with several cases.
    std::optional<double> share_explained_by_case = std::nullopt;
    /// The median case's; NaN if unknown.
    double coherence = NAN;
    double split_agreement = NAN;
    /// Only of the method `adaptive`.
    std::optional<Finding> found = std::nullopt;
};

/// Warns of choices that are known to mislead.
void judge_settings(const Settings& settings, const Context& context);

/// Warns of voxels without features.
Tally tally(const Description& description, const Context& context = {});

/// Warns if the case has no spatial structure.
void judge_coherence(const Tally& subject, const Settings& settings, const Context& context = {});

/// For the cases that share a model, of which there must be one.
Trust judge_habitats(const std::vector<Tally>& cases, const Model& model,
                     const Context& context = {});

/// What was found, and what that makes of so many habitats, in a sentence or two.
std::string verdict_text(const Finding& found, int habitats);

/// Warns where a case is unlike those that the map was trained on.
void judge_new_case(const Tally& subject, const Map& map, const Context& context = {});

}  // namespace chasm::habitat
