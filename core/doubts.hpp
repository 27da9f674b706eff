#pragma once

// A doubt is a sign that a case's result would be wrong, where the right one cannot be known. It
// fails the case, unless the user has accepted it by name.

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace chasm {

enum class Doubt : std::uint8_t {
    no_mask,
    other_patient,
    other_frame,
    paired_by_index,
    nifti_forms,
    no_spacing,
    axis_order,
    skipped_slices,
    region_outside,
    channel_incomplete,
    missing_values,
    unlabelled_voxels,
    color,
    zero_slope,
    value_mapping,
    mixed_image_types,
    not_suv,
    suv_dose,
    suv_timing,
    suv_half_life,
    bias_correction_not_mr,
    registration_failed,
    extreme_values,
    few_gray_levels,
    test_case_in_training,
    other_modality,
    odd_spacing,
    odd_values,
};

using Doubts = std::set<Doubt>;

struct DoubtFacts {
    Doubt doubt;
    std::string_view name;
    std::string_view sign;
    /// What happens once it is accepted.
    std::string_view then;
};

/// The one declaration, in the enum's order. The config's key and the manual's list come from it.
std::span<const DoubtFacts> all_doubts();

std::optional<Doubt> doubt_named(std::string_view name);

/// Returns the warning for an accepted doubt. Throws Error for another. `text` has the cause and
/// the remedy.
std::string warning_if_accepted(Doubt doubt, const Doubts& accepted, const std::string& text);

/// The names of the doubts that these warnings went on with, with spaces between them.
std::string accepted_in(std::span<const std::string> warnings);

}  // namespace chasm
