#pragma once

// A region's features under a PyRadiomics parameter file, with that program's names.

#include "pipeline/config/pyradiomics.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

class PyRadiomicsFeatures {
public:
    /// Messages call the parameters by `name`. The overrides may choose the label, the doubts and
    /// where it runs.
    PyRadiomicsFeatures(std::string yaml, std::string name, std::vector<Override> overrides);

    const Config& config() const { return config_; }

    /// The names and values that PyRadiomics gives for such a case. Threads may call it together.
    using Values = std::vector<std::pair<std::string, double>>;
    Values measure(CaseImages&& images, const habitat::Context& context) const;

private:
    Translation translated(Purpose purpose) const;
    Config config_of(const Translation& translation) const;

    std::string yaml_;
    std::string name_;
    std::vector<Override> overrides_;
    Translation translation_;
    Config config_;
};

}  // namespace chasm::pipeline
