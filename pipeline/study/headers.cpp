#include "pipeline/study/headers.hpp"

#include <fmt/format.h>

#include "core/portable_math.hpp"
#include "core/problems.hpp"

namespace chasm::pipeline {
namespace {

bool shifts_voxels(const filters::IndexMap& map) {
    return map.matrix != filters::IndexMap{}.matrix || map.offset != filters::IndexMap{}.offset;
}

/// 2 for the same voxels in any order, 1 for one lattice, and else 0.
int likeness(const Grid& one, const Grid& other) {
    const filters::IndexMap map = filters::map_between(one, other);
    const bool same = voxel_count(one.size) == voxel_count(other.size) &&
                      filters::covers(other.size, map(Index3{})) &&
                      filters::covers(other.size, map(one.size - Index3{1, 1, 1}));
    return map.lossless() ? (same ? 2 : 1) : 0;
}

/// Contours are filled on whichever lattice the image has, so they have no say.
int best_likeness(const Grid& grid, const FileView& own, const std::vector<FileView>& files,
                  bool with_undecided) {
    int best = 0;
    for (const FileView& file : files) {
        if (&file != &own && file.view.has_geometry && file.notes.modality != "RTSTRUCT" &&
            (with_undecided || !file.notes.other_grid)) {
            best = std::max({best, likeness(grid, file.view.grid),
                             likeness(grid, file.notes.other_grid.value_or(file.view.grid))});
        }
    }
    return best;
}

/// Whether all files have the same two forms, of one voxel size, so that either gives one result.
bool forms_do_not_matter(const std::vector<FileView>& files) {
    const Grid& first = files.front().view.grid;
    return std::ranges::all_of(files, [&](const FileView& file) {
        const auto is_close = [](double a, double b) { return std::abs(a / b - 1) < 1e-3; };
        const std::optional<Grid>& other = file.notes.other_grid;
        return other && std::ranges::equal(other->spacing, file.view.grid.spacing, is_close) &&
               is_same_grid(first, file.view.grid) &&
               is_same_grid(files.front().notes.other_grid.value_or(first), *other);
    });
}

/// Of a NIfTI header's two forms, takes the one that matches the case's other files.
void choose_forms(const std::vector<FileView>& files, const Doubts& accepted,
                  const habitat::Context& context) {
    if (forms_do_not_matter(files)) {
        return;
    }
    std::vector<Grid> chosen;
    for (const FileView& file : files) {
        chosen.push_back(file.view.grid);
        if (!file.notes.other_grid) {
            continue;
        }
        int lead = 0;
        for (const bool with_undecided : {false, true}) {
            lead = lead != 0 ? lead
                             : best_likeness(*file.notes.other_grid, file, files, with_undecided) -
                                   best_likeness(file.view.grid, file, files, with_undecided);
        }
        chosen.back() = lead > 0 ? *file.notes.other_grid : file.view.grid;
        context.doubt_if(
            lead == 0, Doubt::nifti_forms, accepted,
            fmt::format("{}: its qform and sform disagree, and {}", file.view.name,
                        lead == 0 ? "the case's other files do not tell which is right; copy the "
                                    "right one over the other, as with fslorient"
                                  : "the one that matches the case's other files is used"));
    }
    for (std::size_t at = 0; at < files.size(); ++at) {
        files[at].view.grid = chosen[at];
    }
}

void compare_with_first(const FileView& first, const FileView& other, const Doubts& accepted,
                        const habitat::Context& context) {
    habitat::Image& view = other.view;
    if (const std::string& own = other.notes.frame_of_reference;
        !other.is_registered && !own.empty() && !first.notes.frame_of_reference.empty() &&
        own != first.notes.frame_of_reference) {
        context.doubt(
            Doubt::other_frame, accepted,
            fmt::format("{}: {}, so it may belong to another scan; give the mask that was drawn on "
                        "that image, or for a channel set preprocess.register",
                        view.name,
                        view.has_geometry ? "its DICOM frame of reference (Frame of Reference UID) "
                                            "is not the first image's"
                                          : "it refers to another DICOM image than the first"));
    }
    if (!first.view.has_geometry || first.view.grid.size != view.grid.size) {
        return;
    }
    const filters::IndexMap map = filters::map_between(first.view.grid, view.grid);
    // What nibabel and SimpleITK write for an array that was given no geometry.
    const bool unit_grid = view.has_geometry && view.grid.origin == Grid{}.origin &&
                           view.grid.spacing == Grid{}.spacing && !map.lossless() &&
                           (map.matrix != filters::IndexMap{}.matrix ||
                            portable::length(map.offset[0], map.offset[1], map.offset[2]) > 2);
    if (shifts_voxels(map) && (first.notes.bare != other.notes.bare || unit_grid)) {
        view.has_geometry = false;
        context.doubt(
            Doubt::paired_by_index, accepted,
            fmt::format(
                "{}: {} header has no geometry, so the two can only be paired by index; check "
                "the overlay, and copy the other's header to it",
                view.name, other.notes.bare || unit_grid ? "its" : "the image's"));
    }
}

}  // namespace

bool is_same_grid(const Grid& one, const Grid& other) {
    return one.size == other.size && !shifts_voxels(filters::map_between(one, other));
}

void match_headers(const std::vector<FileView>& files, const Doubts& accepted,
                   const habitat::Context& context) {
    Problems problems;
    problems.attempt([&] { choose_forms(files, accepted, context); });
    const FileView* known = nullptr;
    for (const FileView& file : files) {
        problems.attempt([&] {
            known = known == nullptr && !file.notes.patient.empty() ? &file : known;
            if (!file.notes.patient.empty() && file.notes.patient != known->notes.patient) {
                context.doubt(Doubt::other_patient, accepted,
                              file.view.name +
                                  ": its PatientID is not that of the case's other files, so it is "
                                  "of another patient; give this patient's file");
            }
            compare_with_first(files.front(), file, accepted, context);
        });
    }
    problems.throw_if_any<Error>();
}

}  // namespace chasm::pipeline
