#pragma once

#include <span>
#include <string>

#include "core/execution.hpp"
#include "haralick/settings.hpp"
#include "verify/images.hpp"
#include "windowing/levels.hpp"

namespace chasm::verify {

struct FeatureCase {
    std::string name;
    Pattern pattern = Pattern::ct_like;
    Index3 size;
    RegionKind region = RegionKind::whole;
    haralick::Settings settings = {};
    windowing::LevelSettings levels = {};

    windowing::LevelImage level_image() const;
    std::vector<float> compute(const Execution& execution) const;
};

/// Every pair of feature options, and the edges of the limits and of each kernel's tiles.
const std::vector<FeatureCase>& feature_cases();

/// Throws Error for the first value in `rows`, of `features`, that is further from `exact`, of all
/// features, than the documented accuracy allows.
void require_accurate(std::span<const float> rows, const std::vector<haralick::Feature>& features,
                      std::span<const float> exact);

// Each throws Error, naming the case, if the back end fails it.
void check_against_reference(const FeatureCase& test, const Execution& execution);
void check_same_bits_as_cpu(const FeatureCase& test, const Execution& execution);

}  // namespace chasm::verify
