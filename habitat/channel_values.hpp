#pragma once

// What a habitat is, in the images' own units.

#include <cmath>

#include "habitat/case_features.hpp"

namespace chasm::habitat {

/// Of the preprocessed values, before any standardizing over the region. NaN for an absent habitat.
struct ValueSummary {
    double mean = NAN;
    double deviation = NAN;
    double median = NAN;
    double tenth_percentile = NAN;
    double ninetieth_percentile = NAN;
};

/// It reorders them.
ValueSummary summarize_values(std::vector<float>& values);

/// For each habitat from 1, and each channel. `labels` cover the features' picture.
std::vector<std::vector<ValueSummary>> channel_values(const Volume<std::uint8_t>& labels,
                                                      int habitats, const CaseFeatures& features);

}  // namespace chasm::habitat
