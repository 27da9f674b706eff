#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/doubts.hpp"
#include "core/grid.hpp"
#include "core/view.hpp"
#include "io/reader.hpp"
#include "io/voxels.hpp"

namespace chasm::io {

/// The fields of a case that take the place of a PET header's facts.
inline constexpr std::array suv_fields{"suv_weight_kg", "suv_dose_mbq",    "suv_injection_time",
                                       "suv_scan_time", "suv_half_life_s", "suv_height_cm",
                                       "suv_sex"};

/// Their texts, by those names. They are about a patient, and must reach no output or message.
using SuvFacts = std::map<std::string, std::string>;

/// Which image, where a file or folder holds several, and in what unit.
struct ImageChoice {
    /// A DICOM series' UID; may be empty.
    std::string series;
    /// From 0.
    std::optional<int> volume;
    /// For a mask, which takes its image's volume only if it has several.
    bool if_several = false;
    /// Converts DICOM PET to body-weight SUV, and leaves other images alone.
    bool suv = false;
    SuvFacts suv_facts = {};
    /// Lets a decoder leave the voxels out, where only the grid and the modality are wanted.
    bool header_only = false;
    /// In place of `volume`: the sink gets each in turn, after a begin() of its own.
    bool all_volumes = false;
};

/// A NIfTI header's two forms and its unit, as they are stored. Readers differ on a header whose
/// forms disagree, or whose unit is not mm, so a result overlays its input only with the same.
using NiftiForms = std::vector<double>;
inline constexpr std::size_t nifti_form_fields = 25;

/// A warning about a file, or a doubt. Text from the file must be in in_quotes().
struct Finding {
    std::string text;
    std::optional<Doubt> doubt = std::nullopt;

    auto operator<=>(const Finding&) const = default;
};

/// Each once, in the order in which they were found.
struct Findings {
    std::vector<Finding> all;

    void add(Finding finding) {
        if (std::ranges::count(all, finding) == 0) {
            all.push_back(std::move(finding));
        }
    }
    void add(const Findings& others) {
        for (const Finding& finding : others.all) {
            add(finding);
        }
    }
    void warn(std::string text) { add(Finding{std::move(text)}); }
    void doubt(Doubt doubt, std::string text) { add(Finding{std::move(text), doubt}); }
    /// Returns whether there was one.
    bool remove(Doubt doubt) {
        return std::erase_if(all, [=](const Finding& own) { return own.doubt == doubt; }) > 0;
    }
};

/// They describe the scanner and the protocol, and never the patient, the place or the day.
inline constexpr std::array acquisition_columns{"modality",
                                                "manufacturer",
                                                "model",
                                                "kernel",
                                                "reconstruction",
                                                "kvp",
                                                "field_strength_t",
                                                "repetition_time_ms",
                                                "echo_time_ms",
                                                "flip_angle_degrees",
                                                "slice_thickness_mm"};

/// Empty unless the image is DICOM.
struct Acquisition {
    /// For each of `acquisition_columns`.
    std::vector<std::string> cells;
    /// The SHA-256 of the series' UID and a zero.
    std::string series;
};

/// What a header says beyond the grid.
struct HeaderNotes {
    /// Whether a format that can place its voxels does not, as when saved from a bare array.
    bool bare = false;
    /// DICOM's UID; empty if unknown. It identifies a patient, so it is only ever compared.
    std::string frame_of_reference = {};
    /// Likewise.
    std::string patient = {};
    /// Whether DICOM says that its pixels show text or a face.
    bool identifies = false;
    /// Where a NIfTI header's other form puts it, if that is elsewhere.
    std::optional<Grid> other_grid = std::nullopt;
    /// Empty where the grid says it all.
    NiftiForms forms = {};
    /// Of the values, such as "HU"; empty if unknown.
    std::string unit = {};
    /// DICOM's code, and "PT" for all that has a unit of PET. Empty for other formats.
    std::string modality = {};
    /// Whether DICOM calls it a map of the apparent diffusion coefficient.
    bool is_adc = false;
    /// Its voxels' in the file, or a float if they have a scale; int64 if unknown.
    VoxelType stored_type = VoxelType::int64;
    /// Whether it says that it has a third axis, if only of one slice.
    bool is_volume = false;
    /// With ImageChoice::all_volumes: each one's seconds after the first. Empty if unknown.
    std::vector<double> times_s = {};
    Acquisition acquisition = {};
};

template <class T>
struct Placed {
    Grid grid;
    Volume<T> values;
    /// False for pictures, whose pixels have no place in the patient.
    bool has_geometry = true;
    Findings findings = {};
    HeaderNotes notes = {};
};

using Image = Placed<double>;

/// Reads an image file, or a folder of DICOM files. Throws Error with the path, the cause and a
/// remedy. docs/inputs.md lists the formats.
Image read_image(const std::filesystem::path& path, const ImageChoice& choice = {});

/// The same, but its voxels go to `sink` as they are decoded, and the result has none.
Image read_image(const std::filesystem::path& path, const ImageChoice& choice, VoxelSink& sink);

/// Its grid and modality, mostly without decoding its voxels.
Image read_header(const std::filesystem::path& path, ImageChoice choice);

/// A label's value, or a structure's name or number.
struct Label {
    std::string text;
    /// Whether to look for a number before a name.
    bool is_number = false;
    /// With `all_labels`: each segment keeps its number in the mask, where all would be 1.
    bool keeps_numbers = false;
};

/// The label that joins all of a mask's, unless one has that very name.
inline constexpr const char* all_labels = "all";

struct MaskImage : Placed<std::uint8_t> {
    /// All that the file has.
    std::vector<Label> labels = {};
};

/// The region that `labels` form, or the only label if there are none, on the mask's own grid.
/// Contours are filled on the lattice of `image`. `volume` is the one chosen of that image.
/// Without that lattice, a DICOM mask comes back without voxels.
MaskImage read_mask(const std::filesystem::path& path, const std::vector<Label>& labels,
                    const Grid& image, std::optional<int> volume);

/// A label image. A SEG, an RTSTRUCT or a Slicer segmentation gives its segments' numbers, and
/// throws Error where they overlap; `image` is as for read_mask(), and only contours need it.
Image read_labels(const std::filesystem::path& path, const Grid& image, VoxelSink& sink);

/// As read_mask() would give it from a file with these values.
MaskImage mask_from(const Image& header, const ImageView& values, const std::vector<Label>& labels);

/// Raise it when a file gives other voxels, notes or warnings, so that studies decode theirs again.
inline constexpr int reader_revision = 6;

/// For serve_reads_if_asked().
JobList image_jobs();

/// The files that an image's or mask's content can depend on.
std::vector<std::filesystem::path> source_files(const std::filesystem::path& path);

std::string sha256_of_file(const std::filesystem::path& path);

/// The SHA-256 of a file, or of the digests of several source files.
std::string sha256_of_source(const std::filesystem::path& path);

}  // namespace chasm::io
