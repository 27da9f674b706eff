#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace chasm {

/// Interpolates linearly, as NumPy does, and reorders the values. There must be some, and no NaN.
template <class T>
double quantile_of(std::vector<T>& values, double share) {
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::ranges::nth_element(values, below);
    const double above =
        below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
    return *below + (above - *below) * (place - std::floor(place));
}

/// Of those that are not NaN.
inline double median_of(std::vector<double> values, double otherwise = NAN) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values.empty() ? otherwise : quantile_of(values, 0.5);
}

}  // namespace chasm
