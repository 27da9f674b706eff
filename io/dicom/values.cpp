#include "io/dicom/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "io/dicom/rescale.hpp"
#include "io/text.hpp"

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

/// Dual-energy CT also stores maps of other things. PS3.3 C.11.1.1.2 has these terms.
std::string unit_of_ct(const Item& header, const std::string& mapped_unit) {
    static const std::map<std::string, std::string> units{
        {"", "HU"},        {"hu", "HU"},       {"[hnsf'u]", "HU"}, {"hounsfield units", "HU"},
        {"mgml", "mg/ml"}, {"mg/ml", "mg/ml"}, {"pct", "%"}};
    const std::string type =
        lower_case(mapped_unit.empty()
                       ? header.group(Sequence::value_transformation, 0).text(Tag::rescale_type)
                       : mapped_unit);
    // Scanners also call their original images' unit unspecified.
    if (type == "us" && header.text(Tag::image_type).starts_with("ORIGINAL")) {
        return "HU";
    }
    return units.contains(type) ? units.at(type) : "";
}

/// Returns the factor to SUV, or 1.
double settle_unit(const Item& header, const std::string& mapped_unit, const SuvScale* suv,
                   Image& image) {
    if (header.has(Tag::dose_scaling)) {
        image.findings.warn(
            fmt::format("it is an RT Dose (RTDOSE) in {}, by its DoseGridScaling of {:g}; give "
                        "bins and ranges in that unit",
                        header.text(Tag::dose_units) == "GY" ? "Gy" : "a relative unit",
                        header.number(Tag::dose_scaling, 1)));
    }
    const std::string& modality = image.notes.modality = header.text(Tag::modality);
    const PetUnit pet = pet_unit(header, mapped_unit);
    if (pet.units.empty() && modality != "PT") {
        image.notes.unit = modality == "CT" ? unit_of_ct(header, mapped_unit) : "";
        return 1;
    }
    // Nuclear medicine states units too, but has no dose to relate them to.
    if (modality == "NM" && pet.units != "GML") {
        image.notes.unit = pet.units == "BQML" ? "Bq/ml" : "";
        return 1;
    }
    image.notes.modality = "PT";
    if (suv != nullptr || (pet.units == "GML" && pet.is_by_weight())) {
        image.notes.unit = "SUV";
        return suv != nullptr ? suv->factor(header, pet, image.findings) : 1;
    }
    image.notes.unit = pet.units == "BQML" ? "Bq/ml" : "";
    image.findings.warn(
        fmt::format("its PET values are {}not body-weight SUV, so they may not compare between "
                    "patients; set preprocess.suv",
                    pet.units == "BQML" ? "in Bq/ml, " : ""));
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
            doubt_color(image);
        } else {
            take_luminance(colors.data(), samples, image);
        }
        return image;
    }
    read(bytes, header.word(Tag::bits_stored), values);
    const Item own = header.of_frame(frame);
    const double to_suv =
        settle_unit(own, rescale(own, pixels.floating, values, image.findings), suv, image);
    for (double& value : to_suv != 1 ? values : std::span<double>()) {
        value = value * to_suv + 0.0;
    }
    return image;
}

}  // namespace chasm::io::dicom
