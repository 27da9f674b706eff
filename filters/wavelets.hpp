#pragma once

#include <string>
#include <vector>

namespace chasm::filters {

/// As PyWavelets calls them.
std::vector<std::string> wavelet_families();

/// The low-pass or high-pass filter of a decomposition. Its length is even.
std::vector<double> wavelet_taps(const std::string& family, bool high);

}  // namespace chasm::filters
