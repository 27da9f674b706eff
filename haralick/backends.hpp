#pragma once

#include "haralick/maps.hpp"

namespace chasm::haralick {

std::unique_ptr<FeatureMapper> make_reference_mapper(const LevelImage& image,
                                                     const Settings& settings);
std::unique_ptr<FeatureMapper> make_cpu_mapper(const LevelImage& image, const Settings& settings,
                                               int threads);
std::unique_ptr<FeatureMapper> make_cuda_mapper(const LevelImage& image, const Settings& settings,
                                                const Execution& execution);

}  // namespace chasm::haralick
