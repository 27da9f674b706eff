#include "io/dicom/suv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "core/problems.hpp"
#include "io/dicom/pet_frame.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

/// A number that a header has, or a case's field.
struct Quantity {
    Attribute attribute;
    const char* field;
    const char* unit;
    /// A header's plausible values are those of people. A field's include those of animals.
    std::array<double, 2> in_header;
    std::array<double, 2> in_field;
};

constexpr Quantity body_weight{
    {Tag::weight, "PatientWeight"}, "suv_weight_kg", "kg", {2, 400}, {0.005, 500}};
constexpr Quantity body_height{
    {Tag::height, "PatientSize"}, "suv_height_cm", "cm", {40, 250}, {40, 250}};
constexpr Quantity injected_dose{
    {Tag::dose, "RadionuclideTotalDose"}, "suv_dose_mbq", "MBq", {1, 10000}, {0.01, 20000}};
constexpr Quantity nuclide_half_life{
    {Tag::half_life, "RadionuclideHalfLife"}, "suv_half_life_s", "s", {60, 1e8}, {1, 1e9}};

struct Nuclide {
    const char* element;
    const char* mass;
    /// In PS3.16 CID 4020, as it was and as it is.
    std::array<const char*, 2> codes;
    double half_life;
};

constexpr auto nuclides =
    std::to_array<Nuclide>({{"fluorine", "18", {"C-111A1", "77004003"}, 6586},
                            {"gallium", "68", {"C-131A3", "35337001"}, 4063},
                            {"carbon", "11", {"C-105A1", "40565003"}, 1222},
                            {"nitrogen", "13", {"C-107A1", "21576001"}, 598},
                            {"oxygen", "15", {"C-B1038", "129504001"}, 122},
                            {"rubidium", "82", {"C-159A2", "79197006"}, 76},
                            {"copper", "64", {"C-127A2", "3932008"}, 45720},
                            {"zirconium", "89", {"C-168A4", "63360001"}, 282280},
                            {"iodine", "124", {"C-114A5", "40937006"}, 360810}});

/// Null for another, or none.
const Nuclide* nuclide_in(const Item& code) {
    const std::string meaning = code.text(Tag::code_meaning);
    const auto* found = std::ranges::find_if(nuclides, [&](const Nuclide& own) {
        return std::ranges::count(own.codes, code.text(Tag::code_value)) > 0 ||
               (mentions(meaning, own.element) && mentions(meaning, own.mass));
    });
    return found == nuclides.end() ? nullptr : found;
}

double power_of(double base, double exponent) {
    return portable::exp(exponent * portable::log(base));
}

/// What one frame's header and the case's fields say.
class Scan {
public:
    explicit Scan(const PetFrame& frame)
        : frame_(frame), header_(frame.header), tracer_(frame.tracer()) {}

    double from_activity() const {
        // All that is wrong is told at once.
        Problems problems;
        double grams = 0;
        double becquerels = 0;
        double left = 0;
        problems.attempt([&] { grams = 1000 * weight(); });
        problems.attempt([&] { becquerels = 1e6 * dose(); });
        problems.attempt([&] { left = share_left(); });
        problems.throw_if_any<Error>();
        // Short-lived nuclides come in larger doses, and animals get far more for their weight.
        const double mbq_a_kg = becquerels / grams / 1000;
        const double most = stated(tracer_, nuclide_half_life) < 300 ? 100 : 25;
        if (mbq_a_kg < 0.25 || (mbq_a_kg > most && grams > 10000)) {
            frame_.findings.doubt(
                Doubt::suv_dose,
                fmt::format("for SUV, its RadionuclideTotalDose (0018,1074) is very {} for its "
                            "weight, as if in another unit; give the case the field or column "
                            "suv_dose_mbq, in MBq, or suv_weight_kg",
                            mbq_a_kg < 1 ? "low" : "high"));
        }
        return grams / (becquerels * left);
    }

    double from_counts() const {
        const double to_suv = header_.number(Tag::philips_suv_scale, 0);
        const double to_activity = header_.number(Tag::philips_activity_scale, 0);
        if (to_activity > 0 &&
            (to_suv <= 0 || has_dose_fields() || !frame_.field(body_weight.field).empty())) {
            return to_activity * from_activity();
        }
        if (to_suv <= 0) {
            throw Error(
                "for SUV, its Units (0054,1001) are CNTS, and it has neither Philips' SUV Scale "
                "Factor (7053,1000) nor the Activity Concentration Scale Factor (7053,1009); "
                "export it in Bq/ml or with its private attributes, or set preprocess.suv to "
                "false");
        }
        return to_suv * from_suv({"GML"});
    }

    /// The scanner has used the header's facts, so those are taken out and the case's put in.
    double from_suv(const PetUnit& unit) const {
        const SuvFacts none;
        Findings of_header;
        const PetFrame as_stated{header_, none, frame_.first_acquisition, of_header};
        const double dose_ratio = has_dose_fields() ? dose_ratio_to(Scan(as_stated)) : 1;
        if (unit.is_by_weight() && frame_.field(body_weight.field).empty()) {
            return dose_ratio;
        }
        // Where an anonymizer has removed a fact, the case's is the one that the scanner had.
        const double stated_kg = stated(header_, body_weight);
        const double kg = stated_kg > 0 ? stated_kg : weight();
        return dose_ratio * (weight() / kg) *
               (unit.is_by_weight() ? 1 : to_body_weight(unit.suv_type, kg));
    }

private:
    double dose_ratio_to(const Scan& scanner) const try {
        return scanner.dose() * scanner.share_left() / (dose() * share_left());
    } catch (const Error& error) {
        throw Error(fmt::format(
            "its scanner has computed SUV, which the case's suv_ fields can correct only where the "
            "header tells what it used; remove them, or export it in Bq/ml ({})",
            error.what()));
    }

    double to_body_weight(const std::string& type, double kg) const {
        // DICOM's unit is the metre.
        const double size = stated(header_, body_height);
        const double cm = checked(body_height, size < 3 ? 100 * size : size);
        if (type == "BSA") {
            // Du Bois' surface in cm2.
            return 1000 * kg / (71.84 * power_of(kg, 0.425) * power_of(cm, 0.725));
        }
        const double mass = by_sex(masses(type, kg, cm));
        if (mass < kg / 10) {
            throw refusal(body_height.attribute.name(), "implausible for its weight",
                          body_height.field);
        }
        return kg / mass;
    }

    bool has_dose_fields() const {
        return std::ranges::any_of(
            std::array{"suv_dose_mbq", "suv_injection_time", "suv_scan_time", "suv_half_life_s"},
            [&](const char* name) { return !frame_.field(name).empty(); });
    }

    static double stated(const Item& holder, const Quantity& quantity) {
        return parse_number(holder.text(quantity.attribute.tag)).value_or(0);
    }

    /// `of_header` is in the quantity's unit, and 0 if it is missing.
    double checked(const Quantity& quantity, double of_header) const {
        const std::string text = frame_.field(quantity.field);
        const double value = text.empty() ? of_header : parse_number(text).value_or(0);
        const auto [least, most] = text.empty() ? quantity.in_header : quantity.in_field;
        if (value >= least && value <= most) {
            return value;
        }
        const std::string range = fmt::format("from {:g} to {:g} {}", least, most, quantity.unit);
        if (!text.empty()) {
            throw Error(
                fmt::format("the case's {} is no number {}; correct it", quantity.field, range));
        }
        throw refusal(quantity.attribute.name(),
                      value == 0 ? "missing" : "implausible (not " + range + ")", quantity.field);
    }

    double weight() const { return checked(body_weight, stated(header_, body_weight)); }
    double half_life() const {
        const double seconds = checked(nuclide_half_life, stated(tracer_, nuclide_half_life));
        if (const Nuclide* named = nuclide_in(tracer_.first(Sequence::nuclide));
            named != nullptr && frame_.field(nuclide_half_life.field).empty() &&
            std::abs(seconds / named->half_life - 1) > 0.03) {
            frame_.findings.doubt(
                Doubt::suv_half_life,
                fmt::format(
                    "for SUV, its RadionuclideHalfLife (0018,1075) is not that of the {}-{} that "
                    "it names, which is {:g} s; give the case the field or column suv_half_life_s",
                    named->element, named->mass, named->half_life));
        }
        return seconds;
    }

    double dose() const {
        const double value = stated(tracer_, injected_dose);
        // Enhanced PET has MBq. Some other files do too, but up to 30 they may as well have mCi.
        const bool enhanced = header_.has(Tag::decay_corrected);
        const bool in_mbq = value <= 1e4 && (enhanced || value > 30);
        return checked(injected_dose, in_mbq ? value : value / 1e6);
    }

    /// A man's and a woman's, in kg, as DICOM defines the types.
    static std::array<double, 2> masses(const std::string& type, double kg, double cm) {
        const double square = kg / cm * (kg / cm);
        const double index = 1e4 * kg / (cm * cm);
        if (type == "LBM" || type == "LBMJAMES128") {
            return {1.1 * kg - (type == "LBM" ? 120 : 128) * square, 1.07 * kg - 148 * square};
        }
        if (type == "LBMJANMA") {
            return {9270 * kg / (6680 + 216 * index), 9270 * kg / (8780 + 244 * index)};
        }
        if (type == "IBW") {
            return {48 + 1.06 * (cm - 152), 45.5 + 0.91 * (cm - 152)};
        }
        throw Error(
            fmt::format("for SUV, its SUVType (0054,1006) is the unknown {}; export it in Bq/ml",
                        in_quotes(type)));
    }

    double by_sex(std::array<double, 2> masses) const {
        const std::string sex =
            lower_case(frame_.field("suv_sex").empty() ? header_.text(Tag::sex)
                                                       : frame_.field("suv_sex"))
                .substr(0, 1);
        if (sex != "m" && sex != "f" && sex != "o") {
            throw refusal(Attribute{Tag::sex, "PatientSex"}.name(), "not M, F or O", "suv_sex");
        }
        return sex == "o" ? (masses[0] + masses[1]) / 2 : masses.at(sex == "f" ? 1 : 0);
    }

    double share_left() const {
        if (header_.text(Tag::decay_correction) == "ADMIN") {
            return 1;
        }
        const double half = half_life();
        return portable::exp(-portable::ln2 * seconds_since_injection(frame_, half) / half);
    }

    const PetFrame& frame_;
    const Item& header_;
    const Item& tracer_;
};

}  // namespace

PetUnit pet_unit(const Item& header, const std::string& mapped_unit) {
    // The codes of PS3.16 CID 85, such as g/ml{SUVlbm(Janma)}.
    for (const auto& [word, type] : {std::pair{"james128", "LBMJAMES128"},
                                     {"janma", "LBMJANMA"},
                                     {"suvlbm", "LBM"},
                                     {"suvibw", "IBW"},
                                     {"suvbsa", "BSA"},
                                     {"suv", "BW"}}) {
        if (mentions(mapped_unit, word)) {
            return {"GML", type};
        }
    }
    const std::string units = header.text(Tag::units);
    if (lower_case(mapped_unit) == "bq/ml" ||
        (units.empty() &&
         header.group(Sequence::value_transformation, 0).text(Tag::rescale_type) == "BQML")) {
        return {"BQML"};
    }
    return {units, units == "CM2ML" ? "BSA" : header.text(Tag::suv_type)};
}

double SuvScale::factor(const Item& header, const PetUnit& unit, Findings& findings) const {
    if (const std::string done = header.text(Tag::corrections);
        (!done.empty() && !mentions(done, "attn")) ||
        header.text(Tag::attenuation_corrected) == "NO") {
        throw Error(
            "for SUV, its CorrectedImage (0028,0051) lacks ATTN; use the series that is corrected "
            "for attenuation, or set preprocess.suv to false");
    }
    if (!first_acquisition_) {
        first_acquisition_ = first_acquisition_in(series_);
    }
    const PetFrame own{header, given_, first_acquisition_, findings};
    const Scan scan(own);
    if (unit.units == "BQML") {
        return scan.from_activity();
    }
    if (unit.units == "CNTS") {
        return scan.from_counts();
    }
    if (unit.units == "GML" || unit.units == "CM2ML") {
        return scan.from_suv(unit);
    }
    throw Error(fmt::format(
        "for SUV, its Units (0054,1001) are {}; export it in Bq/ml, or set preprocess.suv to false",
        unit.units.empty() ? "missing" : in_quotes(unit.units)));
}

}  // namespace chasm::io::dicom
