#pragma once

#include "pipeline/config/config.hpp"

namespace chasm::pipeline {

/// Reads the training cases' headers, and gives the config what habitat::settle() makes of them.
/// A case that cannot be read has no say, and fails later. With `as_last_run`, it takes what their
/// status.json remember instead, for stages that read no image.
void settle_config(Config& config, const habitat::Context& context, bool as_last_run = false);

/// What that has chosen for the user, in sentences.
std::vector<std::string> choices_made(const habitat::Settings& asked, const Config& settled);

}  // namespace chasm::pipeline
