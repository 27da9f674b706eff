#include <algorithm>

#include "core/portable_math.hpp"
#include "io/dicom/pet_frame.hpp"

namespace chasm::io::dicom {
namespace {

constexpr const char* injection_names =
    "RadiopharmaceuticalStartDateTime (0018,1078) or RadiopharmaceuticalStartTime (0018,1072)";

std::optional<Moment> moment_in(const Item& header, const std::string& text,
                                const std::string& date = "") {
    return Moment::from(text, date, header.text(Tag::time_zone));
}

std::optional<Moment> acquisition_of(const Item& header) {
    const auto start =
        moment_in(header, header.text(Tag::acquisition_time), header.text(Tag::acquisition_date));
    return start ? start : moment_in(header, header.text(Tag::acquisition_date_time));
}

class Timing {
public:
    Timing(const PetFrame& frame, double half_life)
        : frame_(frame), header_(frame.header), half_life_(half_life) {}

    double seconds_since_injection() const {
        const Moment injected = injection();
        const Moment scanned = reference();
        const bool lasts_days = half_life_ > 4 * 3600;
        const double most = std::max(5 * half_life_, 900.0);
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
            frame_.findings.warn(
                "for SUV, its injection and its scan are taken to be within hours, though their "
                "dates differ, as after anonymizing; check that their times of day were kept");
        }
        if (seconds > std::max(3 * half_life_, 900.0)) {
            frame_.findings.doubt(
                Doubt::suv_timing,
                "for SUV, its injection lies over three half-lives before the scan, which is rare; "
                "check it, and give the case the field or column suv_injection_time");
        }
        if (seconds < std::min(60.0, half_life_ / 20) && least > -2 &&
            !header_.has(Tag::decay_corrected)) {
            frame_.findings.doubt(
                Doubt::suv_timing,
                "for SUV, its RadiopharmaceuticalStartTime (0018,1072) is the scan's own time; if "
                "that is not when the dose was measured, give the case the field or column "
                "suv_injection_time");
        }
        return seconds;
    }

private:
    std::optional<Moment> given_moment(const char* name) const {
        const std::optional<Moment> moment =
            Moment::typed(frame_.field(name), header_.text(Tag::time_zone));
        if (!moment && !frame_.field(name).empty()) {
            throw Error(fmt::format(
                "the case's {} is no time; write it as 09:05:30 or 2025-01-31 09:05:30", name));
        }
        return moment;
    }

    Moment injection() const {
        if (const auto given = given_moment("suv_injection_time")) {
            return *given;
        }
        const auto dated = moment_in(header_, frame_.tracer().text(Tag::injection_date_time));
        const auto clock = moment_in(header_, frame_.tracer().text(Tag::injection_time));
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
        const double rate = portable::ln2 / half_life_;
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
        const double lead = series && frame_.first_acquisition
                                ? frame_.first_acquisition->by_date_since(*series).value_or(
                                      frame_.first_acquisition->by_clock_since(*series))
                                : 0;
        if (series && lead > -1 && lead < seconds_a_day / 2) {
            if (lead > 1 && by_frame && frame_.first_acquisition &&
                std::abs(by_frame->by_clock_since(*series)) > half_life_ / 30) {
                // The series began before the scan, as when the patient was registered.
                if (std::abs(by_frame->by_clock_since(*frame_.first_acquisition)) <=
                    half_life_ / 30) {
                    return *by_frame;
                }
                frame_.findings.doubt(
                    Doubt::suv_timing,
                    "for SUV, its SeriesTime, its AcquisitionTime and its FrameReferenceTime give "
                    "three starts of the scan, over 2% of the dose apart; give the case the field "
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
            const double later = start && frame_.first_acquisition
                                     ? start->by_clock_since(*frame_.first_acquisition)
                                     : 0;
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
        const Item& holder = enhanced == "NO" ? header_.group(Sequence::frame_content, 0) : header_;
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

    const PetFrame& frame_;
    const Item& header_;
    double half_life_;
};

}  // namespace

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

double seconds_since_injection(const PetFrame& frame, double half_life) {
    return Timing(frame, half_life).seconds_since_injection();
}

}  // namespace chasm::io::dicom
