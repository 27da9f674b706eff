#pragma once

// A message is printed whole, and stored without what could identify a patient.

#include "pipeline/config/cases.hpp"

namespace chasm::pipeline {

/// With each file's role in place of its path, and without any text in quotes but chasm's own
/// keys and choices. Readers put all text from a file in quotes; see io::in_quotes().
std::string shareable(std::string message, std::vector<CaseFile> files);

/// Gives a stored message back the path that it began with.
std::string with_path(const std::string& message, const std::vector<CaseFile>& files);

}  // namespace chasm::pipeline
