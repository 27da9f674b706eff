#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "io/dicom/readers.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

/// Other multi-frame files of nuclear medicine hold projections or time points.
bool is_reconstructed_spect(const Item& header) {
    return header.text(Tag::image_type).find("\\RECON ") != std::string::npos &&
           header.first(Sequence::detectors).has(Tag::position);
}

/// How far a frame lies from the stated position, along the normal. The standard gives this in a
/// list for RT Dose, and by a signed spacing for SPECT.
double frame_height(const Item& header, std::size_t frame) {
    if (is_reconstructed_spect(header)) {
        const int slice = header.word(Tag::slice_vector, frame);
        return (slice > 0 ? slice - 1 : static_cast<double>(frame)) *
               header.number(Tag::spacing_between_slices, 0);
    }
    const std::vector<double> offsets = header.numbers(Tag::dose_offsets);
    return frame < offsets.size() ? offsets[frame] - offsets.front() : 0;
}

}  // namespace

Plane::Plane(const Item& header, std::size_t frame)
    : grid(grid_of_size({1.0 * header.word(Tag::columns), 1.0 * header.word(Tag::rows), 1})) {
    const Item& measures = header.group(Sequence::pixel_measures, frame);
    const auto place = [&](Sequence group, Tag tag) {
        return (is_reconstructed_spect(header) ? header.first(Sequence::detectors)
                                               : header.group(group, frame))
            .numbers(tag);
    };
    const std::vector<double> position = place(Sequence::plane_position, Tag::position);
    std::vector<double> axes = place(Sequence::plane_orientation, Tag::orientation);
    std::vector<double> spacing = measures.numbers(Tag::pixel_spacing);
    has_position = position.size() == 3 && axes.size() == 6;
    if (has_position) {
        std::ranges::copy(position, grid.origin.begin());
    } else {
        axes = {1, 0, 0, 0, 1, 0};
    }
    spacing = spacing.size() == 2 ? spacing : header.numbers(Tag::imager_pixel_spacing);
    spacing.resize(2, spacing.empty() ? 1 : spacing.front());
    double depth = std::abs(measures.number(Tag::spacing_between_slices, 0));
    depth = depth > 0 ? depth : std::abs(measures.number(Tag::slice_thickness, 0));
    const Vector across{axes[1] * axes[5] - axes[2] * axes[4],
                        axes[2] * axes[3] - axes[0] * axes[5],
                        axes[0] * axes[4] - axes[1] * axes[3]};
    const auto step = [](const double* axis, double length) {
        const double factor = length / portable::length(axis[0], axis[1], axis[2]);
        return Vector{axis[0] * factor, axis[1] * factor, axis[2] * factor};
    };
    if (const double height = has_position ? frame_height(header, frame) : 0; height != 0) {
        std::ranges::transform(grid.origin, step(across.data(), height), grid.origin.begin(),
                               std::plus{});
    }
    // The spacing between rows comes first.
    set_axes(grid, {step(axes.data(), spacing[1]), step(&axes[3], spacing[0]),
                    step(across.data(), depth > 0 ? depth : 1)});
}

bool Plane::is_like(const Plane& other) const {
    const auto close = [](double a, double b) { return std::abs(a - b) < 1e-3; };
    return grid.size == other.grid.size && close(grid.spacing[0] / other.grid.spacing[0], 1) &&
           close(grid.spacing[1] / other.grid.spacing[1], 1) &&
           std::ranges::equal(grid.direction, other.grid.direction, close);
}

bool Plane::is_under(const Plane& other) const {
    const Vector at = voxel_position(grid, other.grid.origin);
    return portable::length(at[0], at[1]) <= 0.25;
}

void check_extent(double voxels, const Grid& image) {
    if (!(voxels <= 8 * static_cast<double>(voxel_count(image.size)) + 0x1p24)) {
        throw Error("it spans far more than the image; check that it belongs to this image");
    }
}

std::size_t frame_count(const Item& header) {
    const double count = header.number(Tag::frame_count, 1);
    const double rows = header.word(Tag::rows);
    const Grid all = grid_of_size({1.0 * header.word(Tag::columns), rows, count});
    if (header.text(Tag::image_type).find("MOSAIC") != std::string::npos) {
        throw Error(
            "it is a Siemens mosaic, whose slices are tiled in one picture; unpack it to NIfTI "
            "with dcm2niix");
    }
    const bool placed =
        static_cast<double>(header.items(Sequence::frame_groups).size()) == count ||
        static_cast<double>(header.numbers(Tag::dose_offsets).size()) == count ||
        (is_reconstructed_spect(header) && header.number(Tag::spacing_between_slices, 0) != 0);
    if (count > 1 && !placed) {
        throw Error(fmt::format(
            "it has several frames, but not a position for each, so it is a cine loop, a set of "
            "projections or damaged (its modality is {}); export a reconstructed volume",
            in_quotes(header.text(Tag::modality))));
    }
    return all.size.z;
}

}  // namespace chasm::io::dicom
