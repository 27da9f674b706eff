#include "io/dicom/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace chasm::io::dicom {
namespace {

template <class T>
void convert(const char* bytes, int bits_stored, std::span<double> values) {
    // The bits above the stored ones may hold an overlay, or lack the sign.
    const int unused =
        bits_stored > 0 ? std::max(8 * static_cast<int>(sizeof(T)) - bits_stored, 0) : 0;
    for (std::size_t at = 0; at < values.size(); ++at) {
        T value{};
        std::memcpy(&value, bytes + at * sizeof(T), sizeof(T));
        if constexpr (std::is_integral_v<T>) {
            value = static_cast<T>(static_cast<T>(value << unused) >> unused);
        }
        values[at] = value;
    }
}

auto converter_for(int bits, bool is_signed, bool floating) {
    if (floating && (bits == 32 || bits == 64)) {
        return bits == 32 ? convert<float> : convert<double>;
    }
    switch (floating ? 0 : bits) {
        case 8:
            return is_signed ? convert<std::int8_t> : convert<std::uint8_t>;
        case 16:
            return is_signed ? convert<std::int16_t> : convert<std::uint16_t>;
        case 32:
            return is_signed ? convert<std::int32_t> : convert<std::uint32_t>;
        default:
            throw Error(fmt::format(
                "its pixels take {} bits, which chasm does not read; convert it to NIfTI", bits));
    }
}

void apply_lut(const Item& lut, bool is_signed, std::span<double> values) {
    const int entries = lut.word(Tag::lut_descriptor) == 0 ? 65536 : lut.word(Tag::lut_descriptor);
    const int stored_first = lut.word(Tag::lut_descriptor, 1);
    const int first = is_signed ? static_cast<std::int16_t>(stored_first) : stored_first;
    if (!lut.values.contains(Tag::lut_data) ||
        std::ssize(lut.values.at(Tag::lut_data)) < 2 * entries) {
        throw Error("its Modality LUT lacks a 16-bit value for each entry; convert it to NIfTI");
    }
    for (double& value : values) {
        value =
            lut.word(Tag::lut_data,
                     static_cast<std::size_t>(std::clamp<double>(value - first, 0, entries - 1)));
    }
}

/// From stored values to the modality's.
struct Line {
    double slope = 1;
    double intercept = 0;

    double operator()(double value) const { return value * slope + intercept; }
    bool is_like(const Line& other) const {
        return std::abs(slope - other.slope) <= 1e-4 * std::abs(slope) &&
               std::abs(intercept - other.intercept) <=
                   1e-4 * (std::abs(intercept) + std::abs(slope));
    }
};

std::optional<double> stored_value(const Item& holder, Tag tag, bool is_signed) {
    const int word = holder.word(tag);
    return holder.has(tag)
               ? std::optional<double>(is_signed ? static_cast<std::int16_t>(word) : word)
               : std::nullopt;
}

constexpr const char* mapping_left_out =
    "its Real World Value Mapping is a table, one of several, or at odds with its rescale, and is "
    "not applied; if you need those values, convert it to NIfTI with them";

const std::vector<Item>& mappings_of(const Item& header, std::size_t frame) {
    return header.holder_of(Sequence::real_world_mapping, frame)
        .items(Sequence::real_world_mapping);
}

/// A Real World Value Mapping also starts from the stored values (PS3.3 C.7.6.16.2.11), so it can
/// only take the place of a rescale that does nothing.
Line with_mapping(Line line, const std::vector<Item>& mappings, bool is_signed, Image& image) {
    if (mappings.empty()) {
        return line;
    }
    const Item& mapping = mappings.front();
    const std::vector<double> slope = mapping.binary<double>(Tag::real_slope);
    const std::vector<double> intercept = mapping.binary<double>(Tag::real_intercept);
    const Line real{slope.empty() ? 0 : slope.front(), intercept.empty() ? 0 : intercept.front()};
    if (mappings.size() == 1 && line.is_like(real)) {
        return line;
    }
    if (mappings.size() > 1 || !std::isnormal(real.slope) || !std::isfinite(real.intercept) ||
        !line.is_like({})) {
        image.warnings.emplace_back(mapping_left_out);
        return line;
    }
    if (const auto [least, most] = std::ranges::minmax(image.values.values());
        least < stored_value(mapping, Tag::first_mapped, is_signed).value_or(least) ||
        most > stored_value(mapping, Tag::last_mapped, is_signed).value_or(most)) {
        image.warnings.emplace_back(
            "its Real World Value Mapping is applied, also to values beyond its stated range; "
            "check "
            "that the region has none of them");
    }
    return real;
}

/// `image` has the stored values, and gets the warnings.
Line line_of(const Item& header, std::size_t frame, bool is_signed, Image& image) {
    const Item& rescale = header.group(Sequence::value_transformation, frame);
    Line line{rescale.number(Tag::slope, 1) * header.number(Tag::dose_scaling, 1),
              rescale.number(Tag::intercept, 0)};
    if (line.slope == 0) {
        line.slope = 1;
        // Some PET scanners give an empty slice no slope.
        if (std::ranges::any_of(image.values.values(), [](double value) { return value != 0; })) {
            image.warnings.emplace_back(
                "its RescaleSlope or DoseGridScaling is 0, and is taken as 1; check the values, or "
                "export it again");
        }
    }
    line = with_mapping(line, mappings_of(header, frame), is_signed, image);
    if (const std::vector<double> scale = header.binary<float>(Tag::philips_scale);
        !scale.empty() && scale.front() > 0 && !line.is_like({1 / scale.front(), line.intercept})) {
        image.warnings.emplace_back(
            "Philips' private scale slope (2005,100E) is not applied, so these are the console's "
            "values, which do not compare between series; for those that do, convert it with "
            "dcm2niix");
    }
    return line;
}

/// Returns the factor to SUV, or 1.
double settle_unit(const Item& header, std::size_t frame, const std::string& mapped_unit,
                   const SuvScale* suv, Image& image) {
    if (header.has(Tag::dose_scaling)) {
        image.warnings.push_back(
            fmt::format("it is an RT Dose (RTDOSE) in {}, by its DoseGridScaling of {:g}; give "
                        "bins and ranges in that unit",
                        header.text(Tag::dose_units) == "GY" ? "Gy" : "a relative unit",
                        header.number(Tag::dose_scaling, 1)));
    }
    const std::string& modality = image.notes.modality = header.text(Tag::modality);
    const PetUnit pet = pet_unit(header, frame, mapped_unit);
    if (pet.units.empty() && modality != "PT") {
        image.notes.unit = modality == "CT" && mapped_unit.empty() ? "HU" : "";
        return 1;
    }
    image.notes.modality = "PT";
    if (suv != nullptr || pet.units == "GML") {
        image.notes.unit = "SUV";
        return suv != nullptr ? suv->factor(header, frame, pet, image.warnings) : 1;
    }
    image.notes.unit = pet.units == "BQML" ? "Bq/ml" : "";
    image.warnings.push_back(fmt::format(
        "its PET values are in {}, not SUV, so they do not compare between patients; "
        "set preprocess.suv",
        pet.units == "BQML" ? "Bq/ml"
                            : (pet.units.empty() ? "a unit that it does not state"
                                                 : "the unit " + pet.units.substr(0, 16))));
    return 1;
}

}  // namespace

Image frame_values(const Item& header, const Pixels& pixels, std::size_t frame,
                   const SuvScale* suv) {
    const std::string photometric = header.text(Tag::photometric);
    const bool palette = photometric == "PALETTE COLOR";
    const std::size_t samples = palette ? 3 : std::max(header.word(Tag::samples_per_pixel), 1);
    const bool is_signed = header.word(Tag::pixel_representation) == 1;
    const int bits = header.word(Tag::bits_allocated);
    const auto read = converter_for(bits, is_signed, pixels.floating);
    Image image{Plane(header, frame).grid, {}};
    const std::size_t count = voxel_count(image.grid.size) * samples;
    if (pixels.bytes.size() / count / (bits / 8) <= frame || samples == 2) {
        throw Error("it has fewer pixels than its header says; copy or export it again");
    }
    image.values = Volume<double>(image.grid.size);
    const std::span<double> values = image.values.values();
    const char* bytes = &pixels.bytes[frame * count * (bits / 8)];
    if (samples > 1) {
        image.notes.modality = "SC";
        std::vector<double> colors(count);
        read(bytes, palette ? 0 : header.word(Tag::bits_stored), colors);
        // JPEG 2000 undoes its own color transforms; any other YBR keeps luminance first.
        if (photometric.starts_with("YBR") && !photometric.ends_with("CT")) {
            for (std::size_t pixel = 0; pixel < values.size(); ++pixel) {
                values[pixel] = colors[pixel * samples];
            }
            image.warnings.emplace_back(color_warning);
        } else {
            take_luminance(colors.data(), samples, image);
        }
        return image;
    }
    read(bytes, header.word(Tag::bits_stored), values);
    std::vector<double> padding;
    for (const Tag tag : {Tag::padding_value, Tag::padding_limit}) {
        if (const auto value = stored_value(header, tag, is_signed); value && !pixels.floating) {
            padding.push_back(*value);
        }
    }
    const std::vector<Item>& mappings = mappings_of(header, frame);
    if (!header.items(Sequence::modality_lut).empty() && !pixels.floating) {
        if (!mappings.empty()) {
            image.warnings.emplace_back(mapping_left_out);
        }
        apply_lut(header.first(Sequence::modality_lut), is_signed, values);
        apply_lut(header.first(Sequence::modality_lut), is_signed, padding);
    } else {
        const Line line = line_of(header, frame, is_signed, image);
        std::ranges::transform(values, values.begin(), line);
        std::ranges::transform(padding, padding.begin(), line);
    }
    const bool mapped =
        !mappings.empty() && std::ranges::count(image.warnings, mapping_left_out) == 0;
    const Line to_suv{settle_unit(
        header, frame,
        mapped ? mappings.front().first(Sequence::measurement_units).text(Tag::code_value) : "",
        suv, image)};
    if (to_suv.slope != 1) {
        std::ranges::transform(values, values.begin(), to_suv);
    }
    if (!padding.empty()) {
        image.notes.padding = {to_suv(std::ranges::min(padding)),
                               to_suv(std::ranges::max(padding))};
    }
    return image;
}

}  // namespace chasm::io::dicom
