#pragma once

#include <filesystem>

namespace chasm {

/// Adds `n4` and `rigid`, on a folder of a glioma's sequences and labels.
void add_correction_benchmarks(const std::filesystem::path& glioma);

}  // namespace chasm
