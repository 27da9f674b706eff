#pragma once

#include "habitat/case.hpp"
#include "pipeline/artifacts/feature_file.hpp"

namespace chasm::pipeline {

/// At most how many it has: none where the working grid is the input's, or if they are too many.
std::int64_t input_picture_values(const habitat::PlacedCase& subject,
                                  const habitat::Settings& settings);

InputPicture input_picture(const habitat::PlacedCase& subject, const habitat::Settings& settings,
                           habitat::Context context);

}  // namespace chasm::pipeline
