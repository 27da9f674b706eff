#pragma once

#include <tuple>

#include "io/dicom/item.hpp"
#include "io/dicom_listing.hpp"
#include "io/formats.hpp"

namespace chasm::io::dicom {

/// By its mark, or by a first tag where the preamble is missing.
bool is_dicom_file(const std::filesystem::path& path);

struct FileHeader {
    Item attributes;
    bool has_pixels = false;
};

FileHeader read_header(const std::filesystem::path& path);

struct Pixels {
    /// Decompressed and little-endian, with a color's samples side by side.
    std::string bytes;
    bool floating = false;
};

Pixels read_pixels(const std::filesystem::path& path, const Item& header,
                   Palette palette = Palette::colors);

using Vector = std::array<double, 3>;

/// Where one frame of a file lies.
struct Plane {
    Plane(const Item& header, std::size_t frame);

    /// One slice, whose third spacing is the header's claim.
    Grid grid;
    bool has_position;

    Vector normal() const { return {grid.direction[2], grid.direction[5], grid.direction[8]}; }
    /// How far another plane lies along the normal.
    double height_of(const Plane& other) const {
        return voxel_position(grid, other.grid.origin)[2] * grid.spacing[2];
    }
    /// Whether its pixels have the same number, size and directions.
    bool is_like(const Plane& other) const;
    /// Whether its pixels lie straight above these.
    bool is_under(const Plane& other) const;
};

/// The number of frames, which must be plausible.
std::size_t frame_count(const Item& header);

/// What orders the images at one position: b-value, dimension indices and time before numbers.
using Turn = std::tuple<std::vector<double>, std::string, std::vector<double>, std::string,
                        std::array<double, 2>>;
/// `past_midnight`: the series began in the evening, so its mornings come last.
Turn turn_of(const Item& header, std::size_t frame, bool past_midnight);

/// What all slices of one volume share, such as the b-value and the echo time.
using Contrast = std::pair<std::vector<double>, std::string>;
Contrast contrast_of(const Item& header, std::size_t frame);

/// A frame of each volume, all at one position.
using FrameOfEach = std::vector<std::pair<const Item*, std::size_t>>;

/// The seconds after the first. Empty unless some clock of the headers rises with the volumes.
std::vector<double> times_of(const FrameOfEach& volumes);

/// What tells them apart, for a message: their b-values, echo times or times. Empty if none does.
std::vector<std::string> captions_of(const FrameOfEach& volumes);

/// One series of a folder, or one file.
Image read_series(const std::filesystem::path& path, const ImageChoice& choice, VoxelSink& sink);

/// Throws Error for a segmentation of so many voxels that it cannot belong to the image.
void check_extent(double voxels, const Grid& image);

MaskImage fill_structures(const Item& rtstruct, const std::vector<Label>& labels,
                          const Grid& image);
MaskImage stack_segments(const Item& seg, std::string_view pixels, const std::vector<Label>& labels,
                         const Grid& image);

/// An RTSTRUCT or SEG file, or a folder's only one; nothing for anything else.
std::optional<MaskImage> read_segmentation(const std::filesystem::path& path,
                                           const std::vector<Label>& labels, const Grid& image);

std::optional<DicomFile> describe_file(const std::filesystem::path& path);

Acquisition acquisition_of(const Item& header, std::size_t frame);

}  // namespace chasm::io::dicom
