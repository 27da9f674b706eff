// Groups DICOM series and their contours into scans, by their frames of reference.

#include <set>

#include "core/error.hpp"
#include "io/dicom_listing.hpp"
#include "pipeline/discovery/discovery.hpp"

namespace chasm::pipeline::discovery {
namespace {

bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::filesystem::path common_folder(std::filesystem::path first,
                                    const std::filesystem::path& second) {
    while (!lies_in(second, first)) {
        first = first.parent_path();
    }
    return first;
}

/// Only words of a fixed list are taken from a description.
std::string channel_of_series(const io::DicomFile& file) {
    if (file.modality != "MR") {
        return file.modality == "CT" ? "ct" : (file.modality == "PT" ? "pet" : "spect");
    }
    const std::string text = "_" + joined(words_in(file.description)) + "_";
    const auto has = [&](std::initializer_list<const char*> words) {
        return std::ranges::any_of(
            words, [&](const char* word) { return text.find(word) != std::string::npos; });
    };
    if (file.is_adc || has({"adc", "apparent_diff"})) {
        return "adc";
    }
    for (const auto& [name, is_it] : {std::pair{"flair", has({"flair", "dark_fluid"})},
                                      {"dwi", has({"dwi", "diff", "trace"})},
                                      {"dce", has({"dce", "dyn"})},
                                      {"stir", has({"stir"})},
                                      {"t2", has({"t2"})}}) {
        if (is_it) {
            return name;
        }
    }
    const bool has_contrast = has({"post", "_gd", "gad", "_c_", "t1c", "_ce_", "_km_"});
    return has({"t1", "mprage"}) ? (has_contrast ? "t1c" : "t1") : "mr";
}

/// What anonymizers give to every patient.
bool is_placeholder(const std::string& id) {
    return std::ranges::count(std::array{"anon", "anonymous", "anonymized", "unknown", "none", "0"},
                              joined(words_in(id))) > 0;
}

struct ListedSeries {
    io::DicomFile first;
    /// The least that holds all its files; the file, if it has one.
    std::filesystem::path place;
};

/// By patient and UID.
using SeriesList = std::map<std::pair<std::string, std::string>, ListedSeries>;

void list_files(const std::vector<std::filesystem::path>& files, SeriesList& series,
                std::vector<io::DicomFile>& masks, Inventory& inventory) {
    constexpr std::ptrdiff_t batch = 256;
    for (auto next = files.begin(); next != files.end();) {
        const auto start = std::exchange(next, next + std::min(batch, files.end() - next));
        for (io::DicomFile& file : io::list_dicom({start, next})) {
            if (!file.failure.empty()) {
                inventory.leave_out(file.path, file.failure);
            } else if (file.is_mask()) {
                masks.push_back(std::move(file));
            } else {
                ListedSeries& own =
                    series.try_emplace({file.patient, file.series}, ListedSeries{file, file.path})
                        .first->second;
                own.place = common_folder(own.place, file.path);
                if (file.is_usable && !own.first.is_usable) {
                    own.first = std::move(file);
                }
            }
        }
    }
}

/// By the folders that hold an image of theirs, at any depth.
std::map<std::filesystem::path, int> series_counts(const SeriesList& series) {
    std::map<std::filesystem::path, int> counts;
    for (const auto& [key, own] : series) {
        for (std::filesystem::path place = own.first.path; place.has_relative_path();
             place = place.parent_path()) {
            ++counts[place];
        }
    }
    return counts;
}

/// A mask file belongs to the series in its folder. Images beside those were converted from them.
void join_with_files(Scan scan, Inventory& inventory) {
    for (Scan& other : inventory.scans) {
        if (other.name.empty() || !lies_in(scan.place, other.place)) {
            continue;
        }
        if (other.images.empty() && scan.masks.empty()) {
            scan.masks = other.masks;
        } else if (!other.images.empty() && !other.masks.empty() &&
                   other.place != inventory.folder) {
            inventory.leave_out(scan.place, "the image files in its patient's folder are taken");
            return;
        }
    }
    inventory.scans.push_back(std::move(scan));
}

}  // namespace

void add_dicom_files(const std::vector<std::filesystem::path>& files, Inventory& inventory) {
    SeriesList series;
    std::vector<io::DicomFile> masks;
    list_files(files, series, masks, inventory);
    std::map<std::pair<std::string, std::string>, Scan> scans;
    const auto counts = series_counts(series);
    for (const auto& [key, own] : series) {
        const io::DicomFile& file = own.first;
        if (!file.is_usable) {
            inventory.leave_out(
                own.place, "it is a localizer, or otherwise no volume of CT, MR or corrected PET");
            continue;
        }
        // Careless anonymizers leave no UID but the series'.
        Scan& scan =
            scans
                .try_emplace({file.patient, file.frame.empty() ? file.series : file.frame},
                             Scan{own.place, "", is_placeholder(file.patient) ? "" : file.patient,
                                  file.date})
                .first->second;
        scan.place = common_folder(scan.place, own.place);
        scan.images.push_back(
            {own.place, channel_of_series(file), file.series, counts.at(own.place) > 1});
    }
    for (const io::DicomFile& mask : masks) {
        const auto drawn_on = series.find({mask.patient, mask.series});
        const std::string& frame =
            drawn_on == series.end() ? mask.frame : drawn_on->second.first.frame;
        const auto scan = scans.find({mask.patient, frame.empty() ? mask.series : frame});
        if (!mask.is_usable || scan == scans.end()) {
            inventory.leave_out(mask.path, mask.is_usable
                                               ? "the images that it was drawn on are not here"
                                               : "it holds habitats that chasm has exported");
            continue;
        }
        const bool has_lesion = std::ranges::any_of(mask.labels, [](const io::Label& label) {
            return names_a_lesion(words_in(label.text));
        });
        scan->second.masks.push_back({mask.path, mask.series, has_lesion, mask.labels});
    }
    for (auto& [key, scan] : scans) {
        join_with_files(std::move(scan), inventory);
    }
}

}  // namespace chasm::pipeline::discovery
