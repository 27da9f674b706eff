#include "io/dicom/rescale.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

void apply_lut(const Item& lut, bool is_signed, std::span<double> values) {
    const int entries = lut.word(Tag::lut_descriptor) == 0 ? 65536 : lut.word(Tag::lut_descriptor);
    const int stored_first = lut.word(Tag::lut_descriptor, 1);
    const int first = is_signed ? static_cast<std::int16_t>(stored_first) : stored_first;
    if (!lut.values.contains(Tag::lut_data) ||
        std::ssize(lut.values.at(Tag::lut_data)) < 2 * entries) {
        throw Error("its Modality LUT lacks a 16-bit value for each entry; convert it to NIfTI");
    }
    for (double& value : values) {
        value = std::isnan(value)
                    ? value
                    : lut.word(Tag::lut_data, static_cast<std::size_t>(std::clamp<double>(
                                                  value - first, 0, entries - 1)));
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

void blank_padding(const Item& header, bool is_signed, std::span<double> values) {
    if (const std::optional<double> padding = stored_value(header, Tag::padding_value, is_signed)) {
        const double limit = stored_value(header, Tag::padding_limit, is_signed).value_or(*padding);
        std::ranges::replace_if(
            values,
            [low = std::min(*padding, limit), high = std::max(*padding, limit)](double value) {
                return value >= low && value <= high;
            },
            NAN);
    }
}

/// A Real World Value Mapping. It starts from the stored values (PS3.3 C.7.6.16.2.11).
struct ValueMapping {
    ValueMapping(const Item& item, bool is_signed, bool floating)
        : table(item.binary<double>(Tag::real_table)),
          unit(item.first(Sequence::measurement_units).text(Tag::code_value)) {
        const std::vector<double> slope = item.binary<double>(Tag::real_slope);
        const std::vector<double> intercept = item.binary<double>(Tag::real_intercept);
        line = {slope.empty() ? 0 : slope.front(), intercept.empty() ? 0 : intercept.front()};
        if (!floating) {
            first = stored_value(item, Tag::first_mapped, is_signed).value_or(first);
            last = stored_value(item, Tag::last_mapped, is_signed).value_or(last);
        }
        // Writers give signed pixels an unsigned range, such as 0 to 65,535.
        last += is_signed && last < first ? 65536 : 0;
    }

    bool is_usable() const {
        return table.empty()
                   ? std::isnormal(line.slope) && std::isfinite(line.intercept) && first <= last
                   : static_cast<double>(table.size()) == last - first + 1;
    }
    bool covers(double value) const { return value >= first && value <= last; }
    double operator()(double value) const {
        return table.empty() ? line(value) : table[static_cast<std::size_t>(value - first)];
    }

    Line line;
    std::vector<double> table;
    std::string unit;
    double first = -INFINITY;
    double last = INFINITY;
};

/// Whether they give each stored value at most one meaning, in one unit.
bool are_one_function(std::vector<ValueMapping>& mappings) {
    std::ranges::sort(mappings, {}, &ValueMapping::first);
    return std::ranges::all_of(mappings, &ValueMapping::is_usable) &&
           std::ranges::adjacent_find(mappings, [](const ValueMapping& a, const ValueMapping& b) {
               return a.last >= b.first || a.unit != b.unit;
           }) == mappings.end();
}

bool is_no_unit(const std::string& unit) {
    return std::ranges::count(std::array{"", "1", "us", "normalized", "no units"},
                              lower_case(unit)) > 0;
}

/// Philips scales each MR series for display. Only the values from before that compare between
/// series. Its maps, such as ADC, have their unit as they are displayed.
std::optional<Line> without_philips_scale(const Item& header, const Line& line) {
    const std::vector<double> scale = header.binary<float>(Tag::philips_scale);
    if (scale.empty() || !std::isnormal(scale.front()) || scale.front() < 0 ||
        !is_no_unit(header.group(Sequence::value_transformation, 0).text(Tag::rescale_type)) ||
        header.text(Tag::image_type).find("ADC") != std::string::npos) {
        return std::nullopt;
    }
    return Line{1 / scale.front(), line.intercept / (line.slope * scale.front())};
}

Line rescale_line(const Item& header) {
    const Item& own = header.group(Sequence::value_transformation, 0);
    return {own.number(Tag::slope, 1) * header.number(Tag::dose_scaling, 1),
            own.number(Tag::intercept, 0)};
}

/// Returns their unit, if they could be applied.
std::optional<std::string> apply_mappings(std::vector<ValueMapping> mappings, const Item& header,
                                          std::span<double> values, Findings& findings) {
    const Line line = rescale_line(header);
    if (mappings.empty() || (header.has(Tag::philips_scale) && is_no_unit(mappings.front().unit))) {
        return std::nullopt;
    }
    // One that repeats the rescale names its unit. Any others offer further units.
    const bool one_function = are_one_function(mappings);
    if (const auto same = std::ranges::find_if(mappings,
                                               [&](const ValueMapping& own) {
                                                   return own.is_usable() && own.table.empty() &&
                                                          line.is_like(own.line);
                                               });
        same != mappings.end() && (mappings.size() == 1 || !one_function)) {
        std::ranges::transform(values, values.begin(), line);
        return same->unit;
    }
    if (!one_function) {
        // PET states the unit of its rescale.
        if (!header.has(Tag::units)) {
            findings.doubt(Doubt::value_mapping,
                           "its Real World Value Mapping is unusable, or one of several for the "
                           "same values; convert it to NIfTI with the one that you mean");
        }
        return std::nullopt;
    }
    for (double& value : values) {
        const auto own = std::ranges::find_if(
            mappings, [=](const ValueMapping& mapping) { return mapping.covers(value); });
        value = own == mappings.end() ? NAN : (*own)(value);
    }
    return mappings.front().unit;
}

}  // namespace

std::string rescale(const Item& header, bool floating, std::span<double> values,
                    Findings& findings) {
    const bool is_signed = header.word(Tag::pixel_representation) == 1;
    if (!floating) {
        blank_padding(header, is_signed, values);
    }
    std::vector<ValueMapping> mappings;
    for (const Item& item :
         header.holder_of(Sequence::real_world_mapping, 0).items(Sequence::real_world_mapping)) {
        mappings.emplace_back(item, is_signed, floating);
    }
    if (const std::optional<std::string> unit =
            apply_mappings(std::move(mappings), header, values, findings)) {
        return *unit;
    }
    if (!header.items(Sequence::modality_lut).empty() && !floating) {
        apply_lut(header.first(Sequence::modality_lut), is_signed, values);
        return "";
    }
    Line line = rescale_line(header);
    if (line.slope == 0) {
        line.slope = 1;
        // Some PET scanners give an empty slice no slope.
        if (std::ranges::any_of(values, [](double value) { return std::abs(value) > 0; })) {
            findings.doubt(Doubt::zero_slope,
                           "its RescaleSlope or DoseGridScaling is 0, so its values are unknown; "
                           "export it again");
        }
    }
    std::ranges::transform(values, values.begin(),
                           without_philips_scale(header, line).value_or(line));
    return "";
}

}  // namespace chasm::io::dicom
