#pragma once

#include <string>

#include "verify/images.hpp"
#include "windowing/family.hpp"

namespace chasm::verify {

/// Maps of the family in texture/.
struct TextureCase {
    std::string name;
    Pattern pattern = Pattern::few_levels;
    Index3 size;
    RegionKind region = RegionKind::whole;
    windowing::Window window = {};
    windowing::LevelSettings levels = {};
    /// Every so many of the features, from the `first` on.
    int first = 0;
    int every = 1;
    std::uint64_t seed = 1;

    std::vector<int> features() const;
    std::vector<float> compute(const Execution& execution) const;
};

/// Every pair of options, and the edges of the limits and of the tiles.
const std::vector<TextureCase>& texture_cases();

// Each throws Error, naming the case, if the back end fails it.
void check_against_reference(const TextureCase& test, const Execution& execution);
void check_same_bits_as_cpu(const TextureCase& test, const Execution& execution);

}  // namespace chasm::verify
