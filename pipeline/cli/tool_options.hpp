#pragma once

// What the commands that work on single images share.

#include "core/execution.hpp"
#include "pipeline/cli/study_options.hpp"
#include "pipeline/machine.hpp"

namespace chasm::cli {

pipeline::Machine machine_for(const pipeline::Config& config);

/// Says the reader's warnings.
io::Image read_aloud(const std::filesystem::path& path, const io::ImageChoice& choice = {});

/// Throws UsageError if writing `output` would replace one of the inputs.
void refuse_to_replace(const std::filesystem::path& output, const std::vector<std::string>& inputs);

}  // namespace chasm::cli
