#include "io/dicom/suv.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/portable_math.hpp"
#include "core/problems.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

struct Attribute {
    Tag tag;
    const char* keyword;

    std::string name() const {
        const auto code = static_cast<std::uint32_t>(tag);
        return fmt::format("{} ({:04X},{:04X})", keyword, code >> 16, code & 0xffff);
    }
};

Error refusal(const std::string& name, const std::string& fault, const std::string& field) {
    return Error{fmt::format("for SUV, its {} is {}; give the case the field or column {}", name,
                             fault, field)};
}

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

double power_of(double base, double exponent) {
    return portable::exp(exponent * portable::log(base));
}

bool mentions(const std::string& text, const char* word) {
    return lower_case(text).find(word) != std::string::npos;
}

std::optional<Moment> moment_in(const Item& header, const std::string& text,
                                const std::string& date = "") {
    return Moment::from(text, date, header.text(Tag::time_zone));
}

std::optional<Moment> acquisition_of(const Item& header) {
    const auto start =
        moment_in(header, header.text(Tag::acquisition_time), header.text(Tag::acquisition_date));
    return start ? start : moment_in(header, header.text(Tag::acquisition_date_time));
}

std::optional<Moment> first_acquisition_in(const std::vector<const Item*>& series) {
    std::optional<Moment> first;
    for (const Item* header : series) {
        if (const auto own = acquisition_of(*header);
            own && (!first || own->by_clock_since(*first) < 0)) {
            first = own;
        }
    }
    return first;
}

/// What one frame's header and the case's fields say.
class Scan {
public:
    Scan(const Item& header, std::size_t frame, const SuvFacts& given,
         const std::optional<Moment>& first_acquisition, std::vector<std::string>& warnings)
        : header_(header),
          tracer_(header.first(Sequence::radiopharmaceuticals)),
          frame_(frame),
          given_(given),
          first_acquisition_(first_acquisition),
          warnings_(warnings) {}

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
        // That is 0.25 MBq/kg.
        if (becquerels < 250 * grams) {
            warnings_.emplace_back(
                "for SUV, its RadionuclideTotalDose (0018,1074) or suv_dose_mbq is very low for "
                "its weight; check that it is not in mCi or GBq");
        }
        return grams / (becquerels * left);
    }

    double from_counts() const {
        const double to_suv = header_.number(Tag::philips_suv_scale, 0);
        const double to_activity = header_.number(Tag::philips_activity_scale, 0);
        if (to_activity > 0 &&
            (to_suv <= 0 || has_dose_fields() || !field(body_weight.field).empty())) {
            return to_activity * from_activity();
        }
        if (to_suv <= 0) {
            throw Error(
                "for SUV, its Units (0054,1001) are CNTS, and it has neither Philips' SUV Scale "
                "Factor (7053,1000) nor the Activity Concentration Scale Factor (7053,1009); "
                "export it in Bq/ml, or with its private attributes");
        }
        return to_suv * from_suv("BW");
    }

    double from_suv(const std::string& type) const {
        const bool by_weight = type.empty() || type == "BW";
        if (has_dose_fields() || (by_weight && !field(body_weight.field).empty())) {
            warnings_.emplace_back(
                "its scanner has computed SUV, so the case's suv_ fields cannot correct that; if "
                "its header is wrong, export it in Bq/ml");
        }
        if (by_weight) {
            return 1;
        }
        const double kg = weight();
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

private:
    std::string field(const std::string& name) const {
        return given_.contains(name) ? given_.at(name) : "";
    }

    bool has_dose_fields() const {
        return std::ranges::any_of(
            std::array{"suv_dose_mbq", "suv_injection_time", "suv_scan_time", "suv_half_life_s"},
            [&](const char* name) { return !field(name).empty(); });
    }

    static double stated(const Item& holder, const Quantity& quantity) {
        return parse_number(holder.text(quantity.attribute.tag)).value_or(0);
    }

    /// `of_header` is in the quantity's unit, and 0 if it is missing.
    double checked(const Quantity& quantity, double of_header) const {
        const std::string text = field(quantity.field);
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
        return checked(nuclide_half_life, stated(tracer_, nuclide_half_life));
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
        throw Error(fmt::format(
            "for SUV, its SUVType (0054,1006) is the unknown {:.16}; export it in Bq/ml", type));
    }

    double by_sex(std::array<double, 2> masses) const {
        const std::string sex =
            lower_case(field("suv_sex").empty() ? header_.text(Tag::sex) : field("suv_sex"))
                .substr(0, 1);
        if (sex != "m" && sex != "f" && sex != "o") {
            throw refusal(Attribute{Tag::sex, "PatientSex"}.name(), "not M, F or O", "suv_sex");
        }
        return sex == "o" ? (masses[0] + masses[1]) / 2 : masses.at(sex == "f" ? 1 : 0);
    }

    std::optional<Moment> given_moment(const char* name) const {
        const std::optional<Moment> moment = moment_in(header_, field(name));
        if (!moment && !field(name).empty()) {
            throw Error(fmt::format(
                "the case's {} is no time; write it as 09:05:30 or 2025-01-31 09:05:30", name));
        }
        return moment;
    }

    Moment injection() const {
        if (const auto given = given_moment("suv_injection_time")) {
            return *given;
        }
        const auto dated = moment_in(header_, tracer_.text(Tag::injection_date_time));
        const auto clock = moment_in(header_, tracer_.text(Tag::injection_time));
        if (dated && clock && std::abs(dated->by_clock_since(*clock)) > 60) {
            throw refusal(injection_names, "at odds with the other", "suv_injection_time");
        }
        if (!dated && !clock) {
            throw refusal(injection_names, "missing", "suv_injection_time");
        }
        return dated ? *dated : *clock;
    }

    /// The seconds into a frame at which the activity equals its mean. Nothing without a duration.
    std::optional<double> time_of_mean() const {
        const double rate = portable::ln2 / half_life();
        const double decay = rate * header_.number(Tag::frame_duration, 0) / 1000;
        if (!(decay > 0 && decay < 100)) {
            return std::nullopt;
        }
        return decay < 1e-4 ? decay / rate / 2
                            : portable::log(decay / (1 - portable::exp(-decay))) / rate;
    }

    /// The start of the scan, from a frame's own start and its place in the scan.
    std::optional<Moment> start_by_frame() const {
        std::optional<Moment> start = acquisition_of(header_);
        // GE counts to a frame's start, and others to its mean activity.
        const std::optional<double> within =
            lower_case(header_.text(Tag::manufacturer)).starts_with("ge") ? 0 : time_of_mean();
        if (!start || !within || !header_.has(Tag::frame_reference_time)) {
            return std::nullopt;
        }
        start->seconds += *within - header_.number(Tag::frame_reference_time, 0) / 1000;
        return start;
    }

    /// For DecayCorrection START. Processing a series may have reset its time.
    Moment scan_start() const {
        for (const auto& moment :
             {moment_in(header_, header_.text(Tag::ge_scan_date_time)),
              moment_in(header_, header_.text(Tag::siemens_decay_date_time))}) {
            if (moment) {
                return *moment;
            }
        }
        const auto series =
            moment_in(header_, header_.text(Tag::series_time), header_.text(Tag::series_date));
        const std::optional<Moment> by_frame = start_by_frame();
        const double lead = series && first_acquisition_
                                ? first_acquisition_->by_date_since(*series).value_or(
                                      first_acquisition_->by_clock_since(*series))
                                : 0;
        if (series && lead > -1 && lead < seconds_a_day / 2) {
            if (lead > 1 && by_frame &&
                std::abs(by_frame->by_clock_since(*series)) > half_life() / 30) {
                warnings_.emplace_back(
                    "for SUV, its SeriesTime is taken as the scan's start, but its frames' times "
                    "say otherwise by over 2% of the dose; check it, and give the case the field "
                    "or column suv_scan_time");
            }
            return *series;
        }
        if (!by_frame) {
            throw refusal(Attribute{Tag::series_time, "SeriesTime"}.name(),
                          "missing or after its AcquisitionTime (0008,0032), and its frames do "
                          "not tell the scan's start",
                          "suv_scan_time");
        }
        return *by_frame;
    }

    /// For values that are not corrected for decay.
    Moment frame_middle() const {
        std::optional<Moment> start = acquisition_of(header_);
        if (const auto given = given_moment("suv_scan_time")) {
            const double later =
                start && first_acquisition_ ? start->by_clock_since(*first_acquisition_) : 0;
            start = Moment{given->seconds + later, given->day, given->zone};
        }
        if (!start) {
            throw refusal(Attribute{Tag::acquisition_time, "AcquisitionTime"}.name(), "missing",
                          "suv_scan_time");
        }
        const std::optional<double> within = time_of_mean();
        if (!within) {
            throw Error(
                "for SUV, its ActualFrameDuration (0018,1242) is missing or implausible; export it "
                "with decay correction");
        }
        start->seconds += *within;
        return *start;
    }

    /// The time to which the values refer.
    Moment reference() const {
        const std::string correction = header_.text(Tag::decay_correction);
        if (correction == "NONE") {
            return frame_middle();
        }
        const std::string enhanced = header_.text(Tag::decay_corrected);
        const Attribute own =
            enhanced == "NO" ? Attribute{Tag::frame_reference_date_time, "FrameReferenceDateTime"}
                             : Attribute{Tag::decay_date_time, "DecayCorrectionDateTime"};
        const Item& holder =
            enhanced == "NO" ? header_.group(Sequence::frame_content, frame_) : header_;
        for (const auto& moment :
             {given_moment("suv_scan_time"), moment_in(header_, holder.text(own.tag))}) {
            if (moment) {
                return *moment;
            }
        }
        if (correction != "START") {
            throw refusal(
                (enhanced.empty() ? Attribute{Tag::decay_correction, "DecayCorrection"} : own)
                    .name(),
                "missing or unknown", "suv_scan_time");
        }
        return scan_start();
    }

    double seconds_since_injection() const {
        const Moment injected = injection();
        const Moment scanned = reference();
        const double half = half_life();
        const bool lasts_days = half > 4 * 3600;
        const double most = std::max(5 * half, 900.0);
        // A dynamic scan may start before the injection.
        const double least = mentions(header_.text(Tag::series_type), "dynamic") ? -600 : -1;
        const std::optional<double> by_date = scanned.by_date_since(injected);
        if (lasts_days && !by_date) {
            throw refusal(injection_names,
                          "without a date, or the scan is, which a nuclide of this half-life needs",
                          "suv_injection_time or suv_scan_time");
        }
        const double seconds = lasts_days ? *by_date : scanned.by_clock_since(injected);
        if (seconds < least || seconds > most) {
            throw refusal(injection_names,
                          seconds < least
                              ? "after the scan, or half a day before it"
                              : "over five of its RadionuclideHalfLife (0018,1075) before the scan",
                          "suv_injection_time, suv_scan_time or suv_half_life_s");
        }
        if (by_date && std::abs(*by_date - seconds) > 1) {
            warnings_.emplace_back(
                "for SUV, its injection and its scan are taken to be within hours, though their "
                "dates differ, as after anonymizing; check that their times of day were kept");
        }
        if (seconds > std::max(3 * half, 900.0)) {
            warnings_.emplace_back(
                "for SUV, its injection lies over three half-lives before the scan, which is rare; "
                "check it, and give the case the field or column suv_injection_time");
        }
        if (seconds < 1 && least > -2 && !header_.has(Tag::decay_corrected)) {
            warnings_.emplace_back(
                "for SUV, its RadiopharmaceuticalStartTime (0018,1072) is the scan's own time; if "
                "that is not when the dose was measured, give the case the field or column "
                "suv_injection_time");
        }
        return seconds;
    }

    double share_left() const {
        return header_.text(Tag::decay_correction) == "ADMIN"
                   ? 1
                   : portable::exp(-portable::ln2 * seconds_since_injection() / half_life());
    }

    static constexpr const char* injection_names =
        "RadiopharmaceuticalStartDateTime (0018,1078) or RadiopharmaceuticalStartTime (0018,1072)";

    const Item& header_;
    const Item& tracer_;
    std::size_t frame_;
    const SuvFacts& given_;
    const std::optional<Moment>& first_acquisition_;
    std::vector<std::string>& warnings_;
};

}  // namespace

PetUnit pet_unit(const Item& header, std::size_t frame, const std::string& mapped_unit) {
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
         header.group(Sequence::value_transformation, frame).text(Tag::rescale_type) == "BQML")) {
        return {"BQML"};
    }
    return {units, units == "CM2ML" ? "BSA" : header.text(Tag::suv_type)};
}

double SuvScale::factor(const Item& header, std::size_t frame, const PetUnit& unit,
                        std::vector<std::string>& warnings) const {
    if (const std::string done = header.text(Tag::corrections);
        (!done.empty() && !mentions(done, "attn")) ||
        header.text(Tag::attenuation_corrected) == "NO") {
        throw Error(
            "for SUV, its CorrectedImage (0028,0051) lacks ATTN; use the series that is corrected "
            "for attenuation");
    }
    if (!first_acquisition_) {
        first_acquisition_ = first_acquisition_in(series_);
    }
    const Scan scan(header, frame, given_, first_acquisition_, warnings);
    if (unit.units == "BQML") {
        return scan.from_activity();
    }
    if (unit.units == "CNTS") {
        return scan.from_counts();
    }
    if (unit.units == "GML" || unit.units == "CM2ML") {
        return scan.from_suv(unit.suv_type);
    }
    throw Error(fmt::format("for SUV, its Units (0054,1001) are {:.16}; export it in Bq/ml",
                            unit.units.empty() ? "missing" : unit.units));
}

}  // namespace chasm::io::dicom
