#pragma once

// The objects under the keys "filter" and "filters". Each function throws UsageError.

#include "habitat/settings.hpp"
#include "pipeline/config/json.hpp"

namespace chasm::pipeline {

/// Their types in the schema.
Json filter_type();
Json filters_type();

/// Of a channel, whose "of" is left to the caller.
filters::ImageFilter filter_from(Json given);

/// One for each combination of an entry's lists, and for a wavelet without a band each of those.
std::vector<habitat::DescribedFilter> described_filters_from(const Json& given,
                                                             habitat::Conventions conventions);

}  // namespace chasm::pipeline
