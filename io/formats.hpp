#pragma once

// The readers behind read_image() and read_mask(), and the checks that they share.

#include <array>
#include <cmath>
#include <string_view>

#include "core/error.hpp"
#include "io/image_file.hpp"

namespace chasm::io {

/// What to take from a picture with a palette.
enum class Palette : std::uint8_t { colors, indices };

inline void doubt_color(Image& image) {
    image.findings.doubt(Doubt::color,
                         "it is in color, so its luminance need not be the value that it shows; "
                         "give the gray image that it was made from");
}

Error truncated();

/// A grid of that size. Throws Error past the limit on voxels.
Grid grid_of_size(const std::array<double, 3>& size);

/// Sets spacing and direction from the steps along each axis. Throws Error for shear.
void set_axes(Grid& grid, const std::array<std::array<double, 3>, 3>& steps);

/// The length of a unit, in any common spelling. An unknown one is a doubt, and counts as 1.
double millimetres_in(std::string_view unit, Findings& findings);

/// Runs `work`, and adds the findings so far to an Error, since they may explain it.
template <class Work>
void explained_by(const Findings& findings, const Work& work) try {
    work();
} catch (const Error& error) {
    std::string message = error.what();
    for (const Finding& finding : findings.all) {
        message += ". Also, " + finding.text;
    }
    throw Error(message);
}

/// The first that is chosen, and the end of them. Throws Error, asking for "volume", unless the
/// choice fits; that lists the `captions`, of which there are none or one for each.
std::pair<std::int64_t, std::int64_t> chosen_volumes(const ImageChoice& choice, double volumes,
                                                     const std::vector<std::string>& captions = {});

/// For a format that holds no series.
std::int64_t chosen_volume(const ImageChoice& choice, double volumes);

/// Such as "3.4 s".
std::vector<std::string> captions_of_times(const std::vector<double>& times_s);

/// Keeps the header of a small file from making us allocate gigabytes.
void check_plausible_size(const std::filesystem::path& path, double bytes, bool compressed);

/// Sets gray values from red, green and blue, `stride` apart, with a doubt where they differ.
template <class T>
void take_luminance(const T* stored, std::size_t stride, Image& image) {
    bool colored = false;
    for (double& value : image.values.values()) {
        const std::array color{static_cast<double>(stored[0]), static_cast<double>(stored[1]),
                               static_cast<double>(stored[2])};
        const bool gray = color[0] == color[1] && color[0] == color[2];
        value = gray ? color[0]
                     : std::floor(0.2125 * color[0] + 0.7154 * color[1] + 0.0721 * color[2] + 0.5);
        colored = colored || !gray;
        stored += stride;
    }
    if (colored) {
        doubt_color(image);
    }
}

/// Up to that many of a file's first bytes.
std::string opening_of(const std::filesystem::path& path, std::size_t bytes);

// A decoder that takes a sink either gives it the voxels, or leaves them in its result.

/// NIfTI-1, NIfTI-2 and Analyze; nothing for any other file. ITK would turn NaN into 0, scale in
/// single precision, and choose between qform and sform by its version.
std::optional<Image> read_nifti(const std::filesystem::path& path, const ImageChoice& choice,
                                VoxelSink& sink);

/// PGM and PPM; nothing for any other file.
std::optional<Image> read_netpbm(const std::filesystem::path& path);

/// TIFF and its stacks; nothing for any other file. ITK misreads tiles and several voxel types.
std::optional<Image> read_tiff(const std::filesystem::path& path, const ImageChoice& choice,
                               Palette palette);

Image read_with_itk(const std::filesystem::path& path, const ImageChoice& choice,
                    Palette palette = Palette::colors, VoxelSink* sink = nullptr);

/// Any of these, or DICOM, in this process. The voxels all go to the sink.
Image decode_image(const std::filesystem::path& path, const ImageChoice& choice, VoxelSink& sink,
                   Palette palette = Palette::colors);

/// A label of a mask, a segment or a structure.
struct Part {
    double number;
    std::string name = {};
    int layer = 0;
    /// What its voxels get in the mask.
    std::uint8_t value = 1;
};

/// The segments in the header of a Slicer segmentation; none for any other file.
std::vector<Part> slicer_segments(const std::filesystem::path& path);

bool joins_all(const std::vector<Label>& labels);
bool keeps_numbers(const std::vector<Label>& labels);

/// Gives a voxel a part's value, unless that is 0. Throws Error if it has another's.
inline void mark_voxel(std::uint8_t& voxel, std::uint8_t value) {
    if (value != 0 && voxel != 0 && voxel != value) {
        throw Error(
            "its segments overlap, so they form no label image; save one that has only the "
            "habitats, without the whole lesion");
    }
    voxel |= value;
}

/// The parts that `labels` name, or the only one. Lists all in the mask.
std::vector<Part> choose_parts(const std::vector<Part>& parts, const std::vector<Label>& labels,
                               MaskImage& mask);

/// A mask's values, before they are known to be labels.
struct Raster {
    /// Without values.
    Image header;
    Voxels voxels;
};

/// The region that they form. `raster` is the first layer, and `read_layer` gives the others.
MaskImage region_of_parts(Raster raster, const std::vector<Part>& parts,
                          const std::vector<Label>& labels,
                          const std::function<Raster(int)>& read_layer = {});

/// Throws Error for a region of under two voxels.
MaskImage with_enough_voxels(MaskImage mask);

/// With Label::keeps_numbers, it comes back without voxels unless the file has segments.
MaskImage decode_mask(const std::filesystem::path& path, const std::vector<Label>& labels,
                      const Grid& image, std::optional<int> volume);

/// The labels among a mask's values. A probability map or a picture with soft edges is first cut
/// at half its scale, with a warning.
std::vector<Part> labels_in_values(Raster& mask, bool lossy, const std::vector<Label>& labels);

/// Gives a NIfTI-1 header that size, and those forms if there are any.
void amend_nifti_header(std::string& header, Index3 size, const NiftiForms& forms);

/// Whether ITK reads a file of about that size without complaint.
bool reads_back(const std::filesystem::path& path, std::int64_t bytes);

}  // namespace chasm::io
