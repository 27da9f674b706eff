#pragma once

// What DICOM files are and which belong together, from their headers alone.

#include "io/image_jobs.hpp"

namespace chasm::io {

/// An image, RTSTRUCT or SEG. Its texts identify a patient, and must reach no result.
struct DicomFile {
    std::filesystem::path path;
    /// Why it cannot be read; the other fields are then empty.
    std::string failure = {};
    std::string modality = {};
    std::string patient = {};
    std::string date = {};
    /// The frame of reference, or else the study.
    std::string frame = {};
    /// Of an RTSTRUCT or SEG, the series that it was drawn on.
    std::string series = {};
    std::string description = {};
    bool is_adc = false;
    /// False for a localizer, a screenshot, a dose, uncorrected PET, and chasm's own habitats.
    bool is_usable = false;
    /// Structures or segments.
    std::vector<Label> labels = {};

    bool is_mask() const { return modality == "RTSTRUCT" || modality == "SEG"; }
};

/// Those of the files that are such.
std::vector<DicomFile> list_dicom(std::vector<std::filesystem::path> files);

struct ListingJob final : DecodingJob<ListingJob> {
    std::vector<std::filesystem::path> files;
    std::vector<DicomFile> found;

    void carry_request(Channel& channel) override;
    void carry_result(Channel& channel) override;
};

}  // namespace chasm::io
