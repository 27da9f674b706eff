#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <map>

#include "core/error.hpp"
#include "io/formats.hpp"
#include "io/text.hpp"

namespace chasm::io {
namespace {

constexpr std::size_t max_listed = 99;

std::string listing(const std::vector<Part>& parts) {
    std::vector<std::string> items;
    for (const Part& part : std::span(parts).first(std::min(parts.size(), max_listed))) {
        items.push_back(part.name.empty()
                            ? fmt::format("{:g}", part.number)
                            : fmt::format("{:g} {}", part.number, in_quotes(part.name)));
    }
    return fmt::format("{}{}", fmt::join(items, ", "),
                       parts.size() > max_listed ? " and more" : "");
}

Part part_named(const std::vector<Part>& parts, const Label& label) {
    const std::optional<double> number = parse_number(label.text);
    const auto by_number = [&](const Part& part) {
        return number && (part.number == *number || fmt::format("{:g}", part.number) == label.text);
    };
    std::vector<std::function<bool(const Part&)>> tests{
        [&](const Part& part) { return part.name == label.text; },
        [&](const Part& part) { return lower_case(part.name) == lower_case(label.text); }};
    tests.emplace(label.is_number ? tests.begin() : tests.end(), by_number);
    std::vector<Part> found;
    for (std::size_t test = 0; test < tests.size() && found.empty(); ++test) {
        std::ranges::copy_if(parts, std::back_inserter(found), tests[test]);
    }
    if (found.empty()) {
        throw Error(fmt::format(R"(it has no label {} (it has {}); set "label" to one of these)",
                                in_quotes(label.text), listing(parts)));
    }
    if (const auto named = std::ranges::find(parts, label.text, &Part::name);
        label.is_number && named != parts.end() && named->number != found.front().number) {
        throw Error(fmt::format(
            R"(the label {} is the number of one and the name of another ({}); set "label" to the name that you mean, with a name of digits in quotes: "{}")",
            label.text, listing({found.front(), *named}), label.text));
    }
    if (found.size() > 1) {
        throw Error(fmt::format(
            R"(the label {} fits several ({}); set "label" to a name or number that only one has)",
            in_quotes(label.text), listing(found)));
    }
    return found.front();
}

/// By their own numbers where those can be habitats', and else in their order.
std::vector<Part> numbered(std::vector<Part> parts) {
    if (parts.size() > 250) {
        throw Error("it has more segments than the limit of 250 habitats; save only the habitats");
    }
    const bool are_usable = std::ranges::all_of(parts, [&](const Part& own) {
        return own.number >= 1 && own.number <= 255 &&
               std::ranges::count(parts, own.number, &Part::number) == 1;
    });
    for (int place = 0; Part & part : parts) {
        part.value = static_cast<std::uint8_t>(are_usable ? part.number : ++place);
    }
    return parts;
}

}  // namespace

bool joins_all(const std::vector<Label>& labels) {
    return labels.size() == 1 && lower_case(labels.front().text) == all_labels;
}

bool keeps_numbers(const std::vector<Label>& labels) {
    return labels.size() == 1 && labels.front().keeps_numbers;
}

std::vector<Part> choose_parts(const std::vector<Part>& parts, const std::vector<Label>& labels,
                               MaskImage& mask) {
    if (parts.empty()) {
        throw Error(
            "it is empty: it has no label, segment or structure; draw the region, or leave the "
            "mask out");
    }
    for (const Part& part : parts) {
        const bool own_name =
            !part.name.empty() && std::ranges::count(parts, part.name, &Part::name) == 1;
        mask.labels.push_back({own_name ? part.name : fmt::format("{}", part.number), !own_name});
    }
    if (keeps_numbers(labels)) {
        return numbered(parts);
    }
    if (labels.empty() && parts.size() > 1) {
        throw Error(fmt::format(
            R"(it has the labels {}; choose the region with "label", or join them with "label": "all")",
            listing(parts)));
    }
    if (labels.empty() ||
        (joins_all(labels) && std::ranges::count(parts, labels.front().text, &Part::name) == 0)) {
        return parts;
    }
    std::vector<Part> chosen;
    chosen.reserve(labels.size());
    for (const Label& label : labels) {
        chosen.push_back(part_named(parts, label));
    }
    return chosen;
}

MaskImage region_of_parts(Raster raster, const std::vector<Part>& parts,
                          const std::vector<Label>& labels,
                          const std::function<Raster(int)>& read_layer) {
    const Image& image = raster.header;
    MaskImage mask{
        {image.grid, Mask(image.grid.size), image.has_geometry, image.findings, image.notes}};
    std::map<int, std::map<double, std::uint8_t>> values_of_layer;
    for (const Part& part : choose_parts(parts, labels, mask)) {
        values_of_layer[part.layer].emplace(part.number, part.value);
    }
    for (const auto& entry : values_of_layer) {
        if (const int layer = entry.first; layer != 0) {
            raster = read_layer(layer);
        }
        raster.voxels.for_each_run([&](double value, std::int64_t first, std::int64_t length) {
            if (std::isfinite(value) && entry.second.contains(value)) {
                const std::uint8_t own = entry.second.at(value);
                for (std::uint8_t& voxel : mask.values.values().subspan(first, length)) {
                    mark_voxel(voxel, own);
                }
            }
        });
    }
    return mask;
}

MaskImage with_enough_voxels(MaskImage mask) {
    if (const std::int64_t voxels = count_region(mask.values, mask.values.box()); voxels < 2) {
        std::vector<std::string> names(mask.labels.size());
        std::ranges::transform(mask.labels, names.begin(), [](const Label& label) {
            return label.is_number ? label.text : in_quotes(label.text);
        });
        names.resize(std::min(names.size(), max_listed));
        throw Error(fmt::format(
            R"(its region {}, which has no texture (its labels are {}); draw a larger region, or choose another "label")",
            voxels == 0 ? "is empty" : "is one voxel", fmt::join(names, ", ")));
    }
    return mask;
}

MaskImage mask_from(const Image& header, const ImageView& values,
                    const std::vector<Label>& labels) {
    Raster raster{header, {}};
    raster.voxels.begin(header.grid, header.has_geometry);
    for (const Box& chunk : raster_chunks(values.box(), 1 << 13)) {
        const Volume<double> part = values.cropped(chunk);
        raster.voxels.write(linear_index(chunk.start, values.size()), part.values());
    }
    const std::vector<Part> parts = labels_in_values(raster, false, labels);
    return with_enough_voxels(region_of_parts(std::move(raster), parts, labels));
}

}  // namespace chasm::io
