#pragma once

// What suv.cpp, which has the units and the body's measures, shares with pet_timing.cpp.

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/dicom/suv.hpp"
#include "io/text.hpp"

namespace chasm::io::dicom {

struct Attribute {
    Tag tag;
    const char* keyword;

    std::string name() const {
        const auto code = static_cast<std::uint32_t>(tag);
        return fmt::format("{} ({:04X},{:04X})", keyword, code >> 16, code & 0xffff);
    }
};

inline Error refusal(const std::string& name, const std::string& fault, const std::string& field) {
    return Error{fmt::format("for SUV, its {} is {}; give the case the field or column {}", name,
                             fault, field)};
}

inline bool mentions(const std::string& text, const char* word) {
    return lower_case(text).find(word) != std::string::npos;
}

struct PetFrame {
    const Item& header;

    const SuvFacts& given;
    const std::optional<Moment>& first_acquisition;
    Findings& findings;

    const Item& tracer() const { return header.first(Sequence::radiopharmaceuticals); }
    /// The case's; empty if it has none.
    std::string field(const std::string& name) const {
        return given.contains(name) ? given.at(name) : "";
    }
};

std::optional<Moment> first_acquisition_in(const std::vector<const Item*>& series);

/// Up to the time to which the frame's values refer. Throws Error if that is unknown or
/// implausible.
double seconds_since_injection(const PetFrame& frame, double half_life);

}  // namespace chasm::io::dicom
