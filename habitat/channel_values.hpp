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

struct ValueField {
    /// As the tables and artifacts spell it.
    const char* name;
    const char* words;
    double ValueSummary::* member;
};

inline constexpr std::array<ValueField, 5> value_fields{
    {{"mean", "mean", &ValueSummary::mean},
     {"sd", "standard deviation", &ValueSummary::deviation},
     {"median", "median", &ValueSummary::median},
     {"p10", "10th percentile", &ValueSummary::tenth_percentile},
     {"p90", "90th percentile", &ValueSummary::ninetieth_percentile}}};

/// It reorders them.
ValueSummary summarize_values(std::vector<float>& values);

/// For each habitat from 1, and each channel. `labels` cover the features' picture.
std::vector<std::vector<ValueSummary>> channel_values(const Volume<std::uint8_t>& labels,
                                                      int habitats, const CaseFeatures& features);

}  // namespace chasm::habitat
