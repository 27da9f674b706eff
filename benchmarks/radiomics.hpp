#pragma once

#include <filesystem>

namespace chasm {

/// Region features of a lesion and its filtered images, from the whole image and mask in memory.
void add_radiomics_benchmarks(const std::filesystem::path& image,
                              const std::filesystem::path& mask);

}  // namespace chasm
