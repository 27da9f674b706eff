#pragma once

// Finds the cases in a folder for `chasm init --cases`. Files are first grouped into scans, by
// their names or their DICOM headers. The scans that have the cohort's channels then give the rows.

#include <map>

#include "io/image_file.hpp"
#include "pipeline/discovery/words.hpp"

namespace chasm::pipeline::discovery {

struct FoundImage {
    std::filesystem::path path;
    /// Empty if nothing tells it.
    std::string channel;
    /// DICOM's UID, and whether the folder has others too.
    std::string series = {};
    bool needs_series = false;
    /// Of a file that holds all channels.
    std::string volume = {};
};

struct FoundMask {
    std::filesystem::path path;
    /// The channel or the series that it was drawn on, if that is known.
    std::string drawn_on = {};
    /// Whether its name, or that of a structure, is a whole lesion's.
    bool is_lesion = false;
    std::vector<io::Label> labels = {};
    /// Names for labels that are numbers, by those numbers.
    std::map<std::string, std::string> label_names = {};
};

/// One patient at one visit.
struct Scan {
    /// Stands for it in messages.
    std::filesystem::path place;
    /// Of its folder or files; empty for DICOM, whose folders are named after headers.
    std::string name = {};
    /// Equal for the visits of one patient, and never shown; may be empty.
    std::string patient = {};
    /// Orders those visits.
    std::string time = {};
    /// Whether it is among nnU-Net's test images.
    bool is_test = false;
    std::vector<FoundImage> images = {};
    std::vector<FoundMask> masks = {};
};

struct Inventory {
    std::filesystem::path folder;
    std::vector<Scan> scans = {};
    /// What is not in the table, and why.
    std::vector<std::string> left_out = {};

    void leave_out(const std::filesystem::path& path, const std::string& reason) {
        left_out.push_back(path.lexically_relative(folder).string() + ": " + reason);
    }
};

/// imagesTr/NAME_0000.nii.gz and labelsTr/NAME.nii.gz, with the names in dataset.json. Takes its
/// own out of the files.
void add_nnunet_files(std::vector<std::filesystem::path>& files, Inventory& inventory);

/// NIfTI and the like.
void add_image_files(const std::vector<std::filesystem::path>& files, Inventory& inventory);

/// Comes second, since a series may take the mask of a scan that has no image.
void add_dicom_files(const std::vector<std::filesystem::path>& files, Inventory& inventory);

/// What the user has decided. Each may be empty.
struct Wishes {
    std::vector<std::string> channels;
    /// A part of the masks' paths.
    std::string mask;
    std::vector<std::string> labels;
};

struct CohortDraft {
    /// As CSV.
    std::string table;
    std::vector<std::string> left_out;
    std::vector<std::string> notes;
};

/// Throws Error if there is no case.
CohortDraft draft_cohort(const std::filesystem::path& folder, const Wishes& wishes);

}  // namespace chasm::pipeline::discovery
