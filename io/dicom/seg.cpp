#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "io/dicom/readers.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

struct SegmentFrame {
    std::size_t index;
    Plane plane;
    double height;
    /// Its segment's, and 1 in a label map.
    std::uint8_t value;
};

/// Empty frames may be left out, so the gaps between the others are multiples of the spacing.
double slice_spacing(const Item& seg, const std::vector<SegmentFrame>& frames, const Grid& image) {
    const Vector normal = frames.front().plane.normal();
    const Vector along = voxel_position({image.size, image.spacing, {}, image.direction}, normal);
    double least_gap = INFINITY;
    for (std::size_t at = 1; at < frames.size(); ++at) {
        const double gap = frames[at].height - frames[at - 1].height;
        least_gap = gap > 1e-2 ? std::min(least_gap, gap) : least_gap;
    }
    const double stated =
        std::abs(seg.group(Sequence::pixel_measures, 0).number(Tag::spacing_between_slices, 0));
    // Without an image, the slices' thickness is the last resort.
    const bool knows_image = voxel_count(image.size) > 0;
    const double of_image = knows_image ? 1 / portable::length(along[0], along[1], along[2])
                                        : frames.front().plane.grid.spacing[2];
    for (const double guess :
         {stated, knows_image ? of_image : least_gap, knows_image ? least_gap : of_image}) {
        const double extent = frames.back().height - frames.front().height;
        const double spacing = extent > guess / 2 ? extent / std::round(extent / guess) : guess;
        const auto fits = [&](const SegmentFrame& frame) {
            return std::abs(std::remainder(frame.height - frames.front().height, spacing)) <=
                   0.1 * spacing;
        };
        if (guess > 1e-6 && std::isfinite(guess) && std::abs(spacing / guess - 1) < 0.05 &&
            std::ranges::all_of(frames, fits)) {
            return spacing;
        }
    }
    throw Error("its frames are unevenly spaced; export it again on the image's slices");
}

bool is_label_map(const Item& seg) {
    return seg.text(Tag::segmentation_type) == "LABELMAP";
}

/// Without a label map's background.
std::vector<Part> segments_in(const Item& seg) {
    std::vector<Part> segments;
    for (const Item& segment : seg.items(Sequence::segments)) {
        if (const int number = segment.word(Tag::segment_number);
            !is_label_map(seg) || number != seg.word(Tag::padding_value)) {
            segments.push_back({1.0 * number, seg.name_in(segment, Tag::segment_label)});
        }
    }
    return segments;
}

/// The image that frames without a position were drawn on, pixel for pixel.
std::string source_of(const Item& seg, const std::vector<SegmentFrame>& frames) {
    const auto source = [&](const SegmentFrame& frame) -> const Item& {
        return seg.group(Sequence::derivation, frame.index).first(Sequence::source_images);
    };
    for (const SegmentFrame& frame : frames) {
        if (source(frame).text(Tag::referenced_instance) !=
                source(frames.front()).text(Tag::referenced_instance) ||
            (frames.size() > 1 && !source(frame).has(Tag::referenced_instance)) ||
            source(frame).text(Tag::locations_preserved).starts_with("NO") ||
            source(frame).text(Tag::locations_preserved).starts_with("REORIENTED")) {
            throw Error(
                "its frames have no position, and are not all drawn on one image's own pixels; "
                "export it again for this image alone");
        }
    }
    return source(frames.front()).text(Tag::referenced_instance);
}

/// For each stored value, 0 outside the region, and else 1 or in a label map its segment's value.
std::vector<std::uint8_t> values_inside(const Item& seg, const std::vector<Part>& segments) {
    std::vector<std::uint8_t> inside(1 << 16);
    if (is_label_map(seg)) {
        for (const Part& segment : segments) {
            inside[static_cast<std::size_t>(segment.number)] = segment.value;
        }
        return inside;
    }
    const int stated = seg.word(Tag::maximum_fraction);
    const int full = seg.text(Tag::segmentation_type) == "BINARY" ? 1 : (stated > 0 ? stated : 255);
    std::fill(inside.begin() + (full + 1) / 2, inside.end(), 1);
    return inside;
}

std::vector<SegmentFrame> frames_of(const Item& seg, const std::vector<Part>& segments) {
    const Plane first(seg, 0);
    std::vector<SegmentFrame> frames;
    for (std::size_t index = 0, count = frame_count(seg); index < count; ++index) {
        const Plane plane(seg, index);
        if (plane.has_position != first.has_position || !first.is_like(plane) ||
            !first.is_under(plane)) {
            throw Error(
                fmt::format("its frame {} does not lie above the first; export "
                            "it again on the image's slices",
                            index + 1));
        }
        const auto own = std::ranges::find(
            segments,
            seg.group(Sequence::segment_identification, index).word(Tag::referenced_segment),
            &Part::number);
        if (is_label_map(seg) || own != segments.end()) {
            frames.push_back({index, plane, first.height_of(plane),
                              is_label_map(seg) ? std::uint8_t{1} : own->value});
        }
    }
    if (frames.empty()) {
        throw Error(
            R"(the chosen segments have no frames, so the region is empty; choose another "label")");
    }
    std::ranges::stable_sort(frames, {}, &SegmentFrame::height);
    return frames;
}

}  // namespace

MaskImage stack_segments(const Item& seg, std::string_view pixels, const std::vector<Label>& labels,
                         const Grid& image) {
    const int bits = seg.word(Tag::bits_allocated);
    const std::string type = seg.text(Tag::segmentation_type);
    if (is_label_map(seg)
            ? bits != 8 && bits != 16
            : (bits != 1 && bits != 8) || (type != "BINARY" && type != "FRACTIONAL")) {
        throw Error(fmt::format(
            R"(it is a SEG of the type {} with {} bits, which chasm does not read; export it as a binary SEG, or as NRRD)",
            in_quotes(type), bits));
    }
    const std::size_t area = voxel_count(Plane(seg, 0).grid.size);
    if (8 * pixels.size() < area * frame_count(seg) * bits) {
        throw Error(
            "it has fewer pixels than its header says, or compressed bits; export it again without "
            "compression");
    }
    MaskImage mask;
    const std::vector<Part> segments = choose_parts(segments_in(seg), labels, mask);
    const std::vector<SegmentFrame> frames = frames_of(seg, segments);
    mask.has_geometry = frames.front().plane.has_position;
    mask.notes.frame_of_reference =
        mask.has_geometry ? seg.text(Tag::frame_of_reference) : source_of(seg, frames);
    Grid& grid = mask.grid = frames.front().plane.grid;
    grid.spacing[2] = slice_spacing(seg, frames, image);
    const auto slice_of = [&](const SegmentFrame& frame) {
        return std::round((frame.height - frames.front().height) / grid.spacing[2]);
    };
    grid.size =
        grid_of_size({1.0 * grid.size.x, 1.0 * grid.size.y, slice_of(frames.back()) + 1}).size;
    check_extent(
        static_cast<double>(voxel_count(grid.size)) - 8.0 * static_cast<double>(pixels.size()),
        image);
    mask.values = Mask(grid.size);
    const std::vector<std::uint8_t> is_inside = values_inside(seg, segments);
    const auto byte = [&](std::size_t at) -> int { return static_cast<std::uint8_t>(pixels[at]); };
    for (const SegmentFrame& frame : frames) {
        std::uint8_t* inside = &mask.values[{0, 0, static_cast<int>(slice_of(frame))}];
        // Bits run on from row to row and from frame to frame.
        for (std::size_t pixel = 0, at = frame.index * area; pixel < area; ++pixel, ++at) {
            const int whole =
                bits == 16 ? byte(2 * at) + 256 * byte(2 * at + 1) : byte(at * bits / 8);
            mark_voxel(inside[pixel],
                       frame.value * is_inside[bits == 1 ? (whole >> at % 8) & 1 : whole]);
        }
    }
    return mask;
}

}  // namespace chasm::io::dicom
