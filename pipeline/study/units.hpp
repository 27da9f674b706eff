#pragma once

// The units of a case's channels.

#include "pipeline/study/case_images.hpp"

namespace chasm::pipeline {

/// For each channel, what its header, its name, its file's or its modality says; empty if none
/// does.
std::vector<std::string> units_of(const CaseImages& images, const Case& subject,
                                  const habitat::Settings& settings);

/// As habitat::ChannelKind has it: from the header, or else the channel's or the file's name.
std::string modality_of(const Source& source, const io::HeaderNotes& notes);

/// The reader has converted DICOM PET. This judges whether each PET channel is in SUV.
void check_suv(const CaseImages& images, const Config& config, const Case& subject,
               const habitat::Context& context);

}  // namespace chasm::pipeline
