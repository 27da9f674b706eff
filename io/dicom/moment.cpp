#include "io/dicom/moment.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <regex>

#include "io/text.hpp"

namespace chasm::io::dicom {
namespace {

double number_in(const std::ssub_match& digits) {
    return parse_number(digits.str()).value_or(0);
}

std::optional<double> day_in(const std::string& date) {
    static const std::regex form(R"((\d{4})[-.]?(\d\d)[-.]?(\d\d))");
    std::smatch parts;
    if (!std::regex_match(date, parts, form)) {
        return std::nullopt;
    }
    const auto day =
        std::chrono::year(std::stoi(parts[1])) / std::stoi(parts[2]) / std::stoi(parts[3]);
    return day.ok() ? std::optional<double>(std::chrono::sys_days(day).time_since_epoch().count())
                    : std::nullopt;
}

std::optional<double> zone_in(const std::string& zone) {
    static const std::regex form(R"(([+-])(\d\d):?(\d\d))");
    std::smatch parts;
    if (!std::regex_match(zone, parts, form)) {
        return std::nullopt;
    }
    return (parts[1] == "-" ? -60 : 60) * (60 * number_in(parts[2]) + number_in(parts[3]));
}

double clock_difference(const Moment& later, const Moment& earlier) {
    return later.seconds - earlier.seconds -
           (later.zone && earlier.zone ? *later.zone - *earlier.zone : 0);
}

}  // namespace

std::optional<Moment> Moment::from(const std::string& text, const std::string& date,
                                   const std::string& zone) {
    static const std::regex form(
        R"((?:(\d{4}-?\d\d-?\d\d)[ t]?)?(\d\d?):?(\d\d)(?::?(\d\d(?:\.\d*)?))? ?([ap]m)?([+-]\d\d:?\d\d)?)");
    const std::string lower = lower_case(text.substr(0, 64));
    std::smatch parts;
    if (!std::regex_match(lower, parts, form)) {
        return std::nullopt;
    }
    const double hour = number_in(parts[2]);
    const double minute = number_in(parts[3]);
    const double second = number_in(parts[4]);
    if (hour > (parts[5].matched ? 12 : 23) || minute > 59 || second >= 61) {
        return std::nullopt;
    }
    const double hours =
        parts[5].matched ? std::fmod(hour, 12) + (parts[5] == "pm" ? 12 : 0) : hour;
    return Moment{3600 * hours + 60 * minute + second,
                  day_in(parts[1].matched ? parts.str(1) : date.substr(0, 16)),
                  zone_in(parts[6].matched ? parts.str(6) : zone.substr(0, 16))};
}

std::optional<Moment> Moment::typed(const std::string& text, const std::string& zone) {
    static const std::regex serial(R"([3-5]\d{4}([.,]\d*)?)");
    static const std::regex dated(
        R"((\d{1,4})[-/.](\d\d?|[A-Za-z]{3})[-/.](\d{1,4}),? +(\d\d?:.*))");
    const std::string cell = text.substr(0, 64);
    std::smatch parts;
    if (std::regex_match(cell, serial)) {
        return std::nullopt;
    }
    if (!std::regex_match(cell, parts, dated)) {
        return from(cell, "", zone);
    }
    return from(parts[4],
                parts.length(1) == 4
                    ? fmt::format("{}{:0>2}{:0>2}", parts.str(1), parts.str(2), parts.str(3))
                    : "",
                zone);
}

double Moment::by_clock_since(const Moment& earlier) const {
    return std::remainder(clock_difference(*this, earlier), seconds_a_day);
}

std::optional<double> Moment::by_date_since(const Moment& earlier) const {
    return day && earlier.day ? std::optional(clock_difference(*this, earlier) +
                                              seconds_a_day * (*day - *earlier.day))
                              : std::nullopt;
}

}  // namespace chasm::io::dicom
