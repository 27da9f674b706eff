#pragma once

// The features of a whole region, without windows.

#include "habitat/radiomics.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

class RegionFeatures {
public:
    /// Throws UsageError for a key that "has no effect `where`". Unless the overrides name
    /// features, it has those of `usual_set`.
    RegionFeatures(const std::vector<Override>& overrides, const std::string& where,
                   const std::string& usual_set = "ibsi");

    const Config& config() const { return config_; }
    /// In the order that they were asked for.
    const std::vector<habitat::RegionFeature>& features() const { return wanted_; }

    /// Sets the region that the others measure.
    void open(CaseImages&& images, const habitat::Context& context);
    /// The image, and then those of "filters".
    std::size_t image_count() const { return 1 + filtered_.size(); }

    struct Value {
        const habitat::RegionFeature* feature;
        std::string name;
        double value;
    };
    /// Of all the features or some. A filtered image has none of the shape.
    std::vector<Value> values(std::size_t image, std::span<const habitat::RegionFeature> features,
                              haralick::Aggregation aggregation,
                              const habitat::Context& context) const;
    auto matrix(haralick::Aggregation aggregation, const habitat::Context& context) const {
        return haralick::region_matrix(levels_, settings_, aggregation, context.execution);
    }

private:
    Config config_;
    int distance_;
    std::vector<habitat::RegionFeature> wanted_;
    habitat::PreparedCase case_;
    windowing::LevelImage levels_;
    /// The region's box, and the filtered images over that.
    Mask region_;
    std::vector<Volume<double>> filtered_;
    haralick::RegionSettings settings_;
};

}  // namespace chasm::pipeline
