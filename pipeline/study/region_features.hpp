#pragma once

// The features of a whole region, without windows.

#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

class RegionFeatures {
public:
    /// Throws UsageError for a key that "has no effect `where`".
    RegionFeatures(const std::vector<Override>& overrides, const std::string& where);

    const Config& config() const { return config_; }

    /// Sets the region that the others measure.
    void open(CaseImages&& images, const habitat::Context& context);
    /// By name, in the order that they were asked for.
    std::vector<std::pair<std::string, double>> values(haralick::Aggregation aggregation,
                                                       const habitat::Context& context) const;
    auto matrix(haralick::Aggregation aggregation, const habitat::Context& context) const {
        return haralick::region_matrix(levels_, settings_, aggregation, context.execution);
    }

private:
    Config config_;
    int distance_;
    std::vector<haralick::Feature> wanted_;
    haralick::LevelImage levels_;
    haralick::RegionSettings settings_;
};

}  // namespace chasm::pipeline
