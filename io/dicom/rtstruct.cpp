#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>
#include <set>

#include "core/error.hpp"
#include "io/dicom/contours.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

/// A structure's contours name it by number, so structures without any shift nothing.
std::vector<const Item*> closed_contours_of(const Item& rtstruct, double number) {
    std::vector<const Item*> closed;
    for (const Item& roi : rtstruct.items(Sequence::roi_contours)) {
        for (const Item& contour : roi.items(Sequence::contours)) {
            if (roi.number(Tag::referenced_roi, -1) == number &&
                contour.text(Tag::contour_type).starts_with("CLOSED")) {
                closed.push_back(&contour);
            }
        }
    }
    return closed;
}

bool has_contours(const Item& rtstruct, double number) {
    return std::ranges::any_of(rtstruct.items(Sequence::roi_contours), [&](const Item& roi) {
        return roi.number(Tag::referenced_roi, -1) == number &&
               !roi.items(Sequence::contours).empty();
    });
}

/// What planning systems call the patient's outline.
bool names_the_body(const std::string& name) {
    static const std::regex form(
        "[^a-z]*(body|external|ext|skin|outer.?contour|outline|patient|k(ö|oe)rper|au(ß|ss)"
        "enkontur|"
        "contour.?externe)([ _-]?(contour|outline|surface))?[^a-z]*");
    return name.size() < 64 && std::regex_match(lower_case(name), form);
}

std::vector<Polygon> polygons_of(const std::vector<const Item*>& contours, const Grid& image) {
    std::vector<Polygon> polygons;
    for (const Item* contour : contours) {
        const std::vector<double> data = contour->numbers(Tag::contour_data);
        Polygon polygon;
        for (std::size_t at = 0; at + 2 < data.size(); at += 3) {
            polygon.push_back(voxel_position(image, {data[at], data[at + 1], data[at + 2]}));
            if (!std::ranges::all_of(polygon.back(),
                                     [](double place) { return std::abs(place) < 1e8; })) {
                check_extent(INFINITY, image);
            }
        }
        if (data.size() % 3 != 0) {
            throw Error("one of its contours is cut short; copy or export it again");
        }
        if (!polygon.empty()) {
            polygons.push_back(std::move(polygon));
        }
    }
    return polygons;
}

/// Nobody has skipped a slice of the habitats that chasm exports, unless this image has finer ones.
Gaps gaps_in(const Item& rtstruct, const Grid& image) {
    if (rtstruct.text(Tag::manufacturer) != "chasm") {
        return Gaps::may_be_skipped;
    }
    std::set<double> slices;
    for (const Item& roi : rtstruct.items(Sequence::rois)) {
        for (const Polygon& polygon :
             polygons_of(closed_contours_of(rtstruct, roi.number(Tag::roi_number, 0)), image)) {
            slices.insert(std::round(polygon.front()[2]));
        }
    }
    return std::ranges::any_of(slices, [&](double slice) { return slices.contains(slice + 1); })
               ? Gaps::are_empty
               : Gaps::may_be_skipped;
}

std::string frame_of_reference_of(const Item& rtstruct, double number) {
    for (const Item& roi : rtstruct.items(Sequence::rois)) {
        if (roi.number(Tag::roi_number, 0) == number && roi.has(Tag::roi_frame_of_reference)) {
            return roi.text(Tag::roi_frame_of_reference);
        }
    }
    if (rtstruct.items(Sequence::frames_of_reference).size() > 1) {
        return "";
    }
    return (rtstruct.has(Tag::frame_of_reference) ? rtstruct
                                                  : rtstruct.first(Sequence::frames_of_reference))
        .text(Tag::frame_of_reference);
}

}  // namespace

MaskImage fill_structures(const Item& rtstruct, const std::vector<Label>& labels,
                          const Grid& image) {
    if (voxel_count(image.size) == 0) {
        throw Error("its contours need an image to be drawn on; name that too, as with --images");
    }
    std::vector<Part> parts;
    for (const Item& roi : rtstruct.items(Sequence::rois)) {
        parts.push_back({roi.number(Tag::roi_number, 0), rtstruct.name_in(roi, Tag::roi_name)});
    }
    // Points are no rivals of an only lesion. An empty structure is, since it may be the lesion.
    const auto is_no_choice = [&](const Part& part) {
        return closed_contours_of(rtstruct, part.number).empty() &&
               (joins_all(labels) || has_contours(rtstruct, part.number));
    };
    if ((labels.empty() || joins_all(labels)) && !std::ranges::all_of(parts, is_no_choice)) {
        std::erase_if(parts, is_no_choice);
    }
    if (labels.empty() && parts.size() == 1 && names_the_body(parts.front().name)) {
        throw Error(fmt::format(
            R"(its only structure, {}, is the body's outline; give the file with the lesion, or name this one in "label")",
            in_quotes(parts.front().name)));
    }
    MaskImage mask;
    std::vector<Contours> structures;
    std::vector<std::uint8_t> values;
    std::set<std::string> frames;
    const Gaps gaps = gaps_in(rtstruct, image);
    Extent extent;
    for (const Part& part : choose_parts(parts, labels, mask)) {
        const std::vector<const Item*> contours = closed_contours_of(rtstruct, part.number);
        std::vector<Polygon> polygons = polygons_of(contours, image);
        if (std::ranges::any_of(polygons,
                                [](const Polygon& polygon) { return polygon.size() >= 3; })) {
            const bool cancels = contours.front()->text(Tag::contour_type).ends_with("XOR");
            structures
                .emplace_back(std::move(polygons), cancels ? Overlap::cancels : Overlap::joins,
                              gaps)
                .widen(extent);
            values.push_back(part.value);
            frames.insert(frame_of_reference_of(rtstruct, part.number));
        } else if (!labels.empty() && !joins_all(labels)) {
            throw Error(
                fmt::format(R"(its structure {} has no closed contours; choose another "label")",
                            in_quotes(part.name)));
        }
    }
    if (structures.empty()) {
        throw Error("it is empty: no structure has closed contours; draw the region");
    }
    const auto whole = [](const Vector& at) {
        return Index3{static_cast<int>(std::floor(at[0])), static_cast<int>(std::floor(at[1])),
                      static_cast<int>(std::floor(at[2]))};
    };
    const Box box = grown(
        {whole(extent.low), whole(extent.high) - whole(extent.low) + Index3{1, 1, 1}}, {2, 2, 2});
    check_extent(1.0 * box.size.x * box.size.y * box.size.z, image);
    mask.grid = part_of(image, box);
    mask.values = Mask(box.size);

    for (std::size_t place = 0; place < structures.size(); ++place) {
        Mask own(box.size);
        structures[place].fill(box, image.size, own, mask.findings);
        for_each_in(own, own.box(), [&](Index3 at, std::int64_t /*index*/) {
            mark_voxel(mask.values[at], values[place]);
        });
    }
    // Several cannot all be the image's.
    mask.notes.frame_of_reference = fmt::format("{}", fmt::join(frames, " "));
    return mask;
}

}  // namespace chasm::io::dicom
