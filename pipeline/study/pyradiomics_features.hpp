#pragma once

// A region's features under a PyRadiomics parameter file, with that program's names.

#include "pipeline/config/pyradiomics.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

class PyRadiomicsFeatures {
public:
    /// The overrides may choose the label, the doubts and where it runs.
    PyRadiomicsFeatures(Translation translation, const std::vector<Override>& overrides);

    const Config& config() const { return config_; }
    const std::vector<std::string>& names() const { return names_; }

    /// A value for each name, or NaN. Threads may call it together.
    std::vector<double> measure(CaseImages&& images, const habitat::Context& context) const;

private:
    Translation translation_;
    Config config_;
    std::vector<habitat::RegionFeature> of_shape_;
    std::vector<habitat::RegionFeature> of_images_;
    std::vector<std::string> names_;
};

}  // namespace chasm::pipeline
