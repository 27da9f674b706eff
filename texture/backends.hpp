#pragma once

#include "texture/features.hpp"

namespace chasm::texture {

using windowing::FeatureMapper;
using windowing::MapSource;
using windowing::Window;

// `features` are places in declarations().
std::unique_ptr<FeatureMapper> make_reference_mapper(const MapSource& source, const Window& window,
                                                     std::span<const int> features);
std::unique_ptr<FeatureMapper> make_cpu_mapper(const MapSource& source, const Window& window,
                                               std::span<const int> features, int threads);
std::unique_ptr<FeatureMapper> make_cuda_mapper(const MapSource& source, const Window& window,
                                                std::span<const int> features,
                                                const Execution& execution);

}  // namespace chasm::texture
