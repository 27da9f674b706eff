#pragma once

// What the commands that take a study share.

#include "pipeline/cli/command.hpp"
#include "pipeline/study/study.hpp"

namespace chasm::cli {

Option set_option();
Option recipe_option();
std::vector<pipeline::Override> overrides_from(const Arguments& arguments);

/// A config or one image, the output, and --set.
std::vector<Option> study_options();
/// --mask, --label, --series, --volume and --field.
std::vector<Option> case_options();
/// Which stages and cases run.
std::vector<Option> request_options(const std::vector<std::string>& stages);

/// A case in the config's form, from FILE or each NAME=FILE, --mask and the case options.
pipeline::Json case_from(const std::vector<std::string>& images, const Arguments& arguments);

/// From study_options(), with the settings of MODEL or --model if there is one.
pipeline::Config config_from(const Arguments& arguments, bool describes = false);

/// Runs what request_options() ask for, and prints a summary. Throws Error if cases failed.
void run_as_asked(const Arguments& arguments, bool describes = false);

inline std::vector<Option> operator+(std::vector<Option> first, const std::vector<Option>& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

}  // namespace chasm::cli
