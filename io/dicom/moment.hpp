#pragma once

#include <optional>
#include <string>

namespace chasm::io::dicom {

inline constexpr double seconds_a_day = 86400;

/// A time of day, and its day and zone where they are known.
struct Moment {
    double seconds = 0;
    std::optional<double> day = std::nullopt;
    /// The seconds by which it is ahead of UTC.
    std::optional<double> zone = std::nullopt;

    /// From DICOM's time or date-time, or one such as 9:05, 9:05 PM or 2025-01-31 09:05:30. A
    /// `date` and a `zone` from other attributes fill in what it lacks, if they are sound.
    static std::optional<Moment> from(const std::string& text, const std::string& date = "",
                                      const std::string& zone = "");

    /// Likewise from a table's cell, whose date may be written in a local way. It is dropped where
    /// day and month cannot be told apart. Nothing for what may be a spreadsheet's serial number.
    static std::optional<Moment> typed(const std::string& text, const std::string& zone);

    /// The seconds since another by the clock alone, so within half a day either way.
    double by_clock_since(const Moment& earlier) const;
    /// Nothing unless both have a day.
    std::optional<double> by_date_since(const Moment& earlier) const;
};

}  // namespace chasm::io::dicom
