#include "core/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"

namespace chasm {
namespace {

constexpr auto doubt_table = std::to_array<DoubtFacts>({
    {Doubt::no_mask, "no_mask",
     "A case has no mask, though the other cases, or the model's, have one.",
     "Its whole image is the region."},
    {Doubt::other_patient, "other_patient", "The DICOM files of a case have different patient ids.",
     "They are taken to show one patient."},
    {Doubt::other_frame, "other_frame",
     "A DICOM mask, channel or slice is from another frame of reference, so probably from another "
     "scan. A channel that is registered may be.",
     "It lies where its header puts it."},
    {Doubt::paired_by_index, "paired_by_index",
     "A file has the image's size, but one of the two headers has no geometry, so it may be "
     "flipped or turned.",
     "The two are paired voxel by voxel."},
    {Doubt::nifti_forms, "nifti_forms",
     "A NIfTI header places the image in two ways (qform and sform), and the case's other files do "
     "not decide; or its sform is sheared.",
     "The sform is used if it is the scanner's and not sheared, and else the qform."},
    {Doubt::no_spacing, "no_spacing",
     "An image lacks a part of its voxel size or has an unknown unit of length, or a setting in mm "
     "meets an image without a voxel size.",
     "1 mm is taken."},
    {Doubt::axis_order, "axis_order",
     "An array in Python seems to be in x, y, z order, or might be.", "It is read as z, y, x."},
    {Doubt::skipped_slices, "skipped_slices",
     "An RTSTRUCT has no contour on slices that the lesion seems to run through.",
     "Those slices stay outside the region."},
    {Doubt::region_outside, "region_outside", "Over 5% of a mask lies outside the image.",
     "The rest is the region."},
    {Doubt::channel_incomplete, "channel_incomplete",
     "A channel does not cover over 5% of the region.", "The rest is the region."},
    {Doubt::missing_values, "missing_values",
     "Over 10% of the region has no value: it is NaN or DICOM's padding, or a formula is undefined "
     "there.",
     "The rest is the region."},
    {Doubt::unlabelled_voxels, "unlabelled_voxels",
     "A label image from another tool is 0 in over 1% of the mask, so 0 may be a habitat.",
     "Those voxels have no habitat."},
    {Doubt::color, "color",
     "An image is in color. Different values of a color map can be equally bright.",
     "Its luminance is used."},
    {Doubt::zero_slope, "zero_slope", "A DICOM slice's rescale slope is 0.",
     "The slope is taken as 1."},
    {Doubt::value_mapping, "value_mapping",
     "A DICOM image has several Real World Value Mappings for the same values, or an unusable one.",
     "Only the rescale is applied."},
    {Doubt::mixed_image_types, "mixed_image_types",
     "A DICOM series interleaves image types, such as magnitude and phase, so volume 1 may not be "
     "the second time point.",
     "`volume` counts as the message lists them."},
    {Doubt::not_suv, "not_suv",
     "A PET's values are too large for SUV, and no header tells how to convert them.",
     "They are used as they are."},
    {Doubt::suv_dose, "suv_dose",
     "A PET's dose is implausible for the patient's weight, as when it is in another unit.",
     "SUV is computed with it."},
    {Doubt::suv_timing, "suv_timing",
     "A PET's injection is at the time of the scan or over three half-lives before it, or its "
     "times contradict each other.",
     "SUV is computed with the header's times."},
    {Doubt::suv_half_life, "suv_half_life",
     "A PET's half-life is not that of the nuclide that it names.",
     "SUV is computed with the header's half-life."},
    {Doubt::bias_correction_not_mr, "bias_correction_not_mr",
     "Bias correction is set for a CT or a PET.", "It is applied."},
    {Doubt::registration_failed, "registration_failed",
     "A registration could not be done, or its result is implausible.",
     "The channel is moved as found, or else stays where its header puts it."},
    {Doubt::extreme_values, "extreme_values",
     "A few extreme values of a formula, as from dividing by nearly 0, decide its normalization.",
     "It is normalized with them."},
    {Doubt::few_gray_levels, "few_gray_levels",
     "The bins are so wide that the region has only one or two gray levels.",
     "Texture is measured on those."},
    {Doubt::test_case_in_training, "test_case_in_training",
     "A test case has the image of a training case.", "It counts as a test case."},
    {Doubt::other_modality, "other_modality",
     "A channel has another modality or unit than in the cohort's other cases, or than the model "
     "was trained on.",
     "Its values are taken as they are."},
    {Doubt::odd_spacing, "odd_spacing",
     "A case's pixels are over five times as wide or as narrow as the cohort's or the model's, as "
     "when its header is in metres.",
     "It keeps its own voxels."},
    {Doubt::odd_values, "odd_values",
     "A channel's values are [far out of line](preprocessing.md#values-that-do-not-compare) with "
     "the other cases' or the model's, as with another gain or a missing intercept.",
     "They are taken as they are."},
});

static_assert(doubt_table.size() == static_cast<std::size_t>(doubt_table.back().doubt) + 1 &&
              std::ranges::is_sorted(doubt_table, {}, &DoubtFacts::doubt));

std::string mark_of_acceptance(const DoubtFacts& facts) {
    return fmt::format(" (accepted: {})", facts.name);
}

}  // namespace

std::span<const DoubtFacts> all_doubts() {
    return doubt_table;
}

std::optional<Doubt> doubt_named(std::string_view name) {
    const auto* found = std::ranges::find(doubt_table, name, &DoubtFacts::name);
    return found == doubt_table.end() ? std::nullopt : std::optional(found->doubt);
}

std::string warning_if_accepted(Doubt doubt, const Doubts& accepted, const std::string& text) {
    const DoubtFacts& facts = doubt_table.at(static_cast<std::size_t>(doubt));
    if (!accepted.contains(doubt)) {
        throw Error(
            fmt::format(R"({}. To go on as it is, add "{}" to "accept")", text, facts.name));
    }
    return text + mark_of_acceptance(facts);
}

std::string accepted_in(std::span<const std::string> warnings) {
    std::string names;
    for (const DoubtFacts& facts : doubt_table) {
        if (std::ranges::any_of(warnings,
                                [mark = mark_of_acceptance(facts)](const std::string& text) {
                                    return text.ends_with(mark);
                                })) {
            names.append(names.empty() ? "" : " ").append(facts.name);
        }
    }
    return names;
}

}  // namespace chasm
