#pragma once

// The steps on whole scans whose fits are stored, and which come before the library's prepare().

#include "pipeline/corrections/estimates.hpp"
#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

/// For Estimates::key, from the digest of the uncorrected case. Empty if nothing is to be fitted.
std::string estimates_key(const Config& config, const std::string& digest);

/// Registers, and then removes bias fields. It fits only what `earlier` lacks, and adds that to it.
/// Returns a line about what it fitted, or nothing.
std::string correct(CaseImages& images, const Config& config, const Case& subject,
                    Estimates& earlier, const habitat::Context& context);

}  // namespace chasm::pipeline
