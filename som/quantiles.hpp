#pragma once

#include <vector>

#include "som/samples.hpp"

namespace chasm::som {

struct Quartiles {
    double lower;
    double median;
    double upper;
};

/// Each feature's exact quartiles, interpolated as NumPy's are. Three passes, and no copy. With
/// more `parts`, an even number, `lower` and `upper` cut off the first and the last of them.
std::vector<Quartiles> quartiles(const SampleSource& source, int threads, int parts = 4);

}  // namespace chasm::som
