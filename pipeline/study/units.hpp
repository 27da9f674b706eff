#pragma once

// The units of a case's channels.

#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

/// For each channel, what its header, its name or its file's says; empty if none does.
std::vector<std::string> units_of(const CaseImages& images, const Case& subject);

/// One of DICOM's codes for a scanner, from a header's text or else from the unit or the name; or
/// empty.
std::string modality_of(const Source& source, const std::string& stated, const std::string& unit);

/// The reader has converted DICOM PET. This judges whether each PET channel is in SUV.
void check_suv(const CaseImages& images, const Config& config, const Case& subject,
               const habitat::Context& context);

}  // namespace chasm::pipeline
