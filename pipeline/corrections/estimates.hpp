#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "filters/bias_field.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// Scans of one session lie closer than this.
inline constexpr double usual_shift_mm = 25;

struct Registration {
    /// As habitat::Image::motion.
    std::array<double, 9> matrix{1, 0, 0, 0, 1, 0, 0, 0, 1};
    std::array<double, 3> offset{};
    /// At the centre of the region's box.
    double shift_mm = 0;
    double turn_degrees = 0;
    /// The largest scaling or shear, as a fraction.
    double stretch = 0;
    /// In nats: as the headers place the images, and as the search left them.
    std::array<double, 2> mutual_information{};
    /// Why it cannot be trusted, or empty.
    std::string doubt = {};
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Registration, matrix, offset, shift_mm, turn_degrees, stretch,
                                   mutual_information, doubt)

using filters::BiasField;

/// What was fitted to a case's images, by channel.  A study keeps it, also when the method changes.
struct Estimates {
    /// A digest of all that they depend on.
    std::string key;
    std::map<std::string, BiasField> bias_fields = {};
    std::map<std::string, Registration> registrations = {};
};

}  // namespace chasm::pipeline
