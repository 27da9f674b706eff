// Writes the cohort table for the scans that could be paired.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include <set>

#include "core/error.hpp"
#include "io/csv.hpp"
#include "io/text.hpp"
#include "pipeline/discovery/pairing.hpp"

namespace chasm::pipeline::discovery {
namespace {

/// But for hidden files, and for the results of chasm.
Inventory inventory_of(const std::filesystem::path& folder) {
    const std::vector<std::filesystem::path> all = io::source_files(folder);
    std::set<std::filesystem::path> results;
    for (const std::filesystem::path& file : all) {
        if (file.filename() == "run.json" || file.filename() == "chasm-checksums.json") {
            results.insert(file.parent_path() / "cases");
            results.insert(file.parent_path() / "stability");
        }
    }
    std::vector<std::filesystem::path> volumes;
    std::vector<std::filesystem::path> pictures;
    std::vector<std::filesystem::path> others;
    for (const std::filesystem::path& file : all) {
        bool is_hidden = false;
        for (std::filesystem::path part = file; part != folder; part = part.parent_path()) {
            is_hidden = is_hidden || part.filename().string().starts_with('.') ||
                        part.filename() == "__MACOSX" || results.contains(part);
        }
        const std::string ending = io::lower_case(file.extension().string());
        if (!is_hidden) {
            (stem_of_image(file).empty()                    ? others
             : ending == ".png" || ending.starts_with(".t") ? pictures
                                                            : volumes)
                .push_back(file);
        }
    }
    Inventory inventory{folder};
    add_nnunet_files(volumes, inventory);
    add_image_files(volumes, inventory);
    add_dicom_files(others, inventory);
    // Beside scans, pictures are screenshots.
    if (inventory.scans.empty()) {
        add_nnunet_files(pictures, inventory);
        add_image_files(pictures, inventory);
    }
    return inventory;
}

/// Names that differ only in a short number, such as STS_002 and STS_003, are codes. Any other may
/// be a patient's name, birthday or record number.
bool are_codes(const std::vector<std::string>& names) {
    static const std::regex code(
        R"(\d{1,3}|[A-Za-z][A-Za-z_-]{0,24}(20\d\d_)?\d{1,5}([_-]\d{3})?)");
    std::set<std::string> prefixes;
    std::set<std::string> distinct;
    for (const std::string& name : names) {
        if (name.size() > 40 || !std::regex_match(name, code) ||
            !distinct.insert(io::lower_case(name)).second) {
            return false;
        }
        prefixes.insert(name.substr(0, name.find_first_of("0123456789")));
    }
    return names.size() > 1 && prefixes.size() == 1;
}

/// Orders the cases, and returns each one's patient and visit.
std::vector<std::pair<std::string, int>> name_patients(std::vector<PairedScan>& cases) {
    std::map<std::string, std::filesystem::path> first_places;
    for (const PairedScan& own : cases) {
        auto& place = first_places.try_emplace(own.scan->patient, own.scan->place).first->second;
        place = std::min(place, own.scan->place);
    }
    std::ranges::stable_sort(cases, {}, [&](const PairedScan& own) {
        const Scan& scan = *own.scan;
        return std::tie(scan.patient.empty() ? scan.place : first_places.at(scan.patient),
                        scan.patient, scan.time);
    });
    std::vector<std::string> names;
    std::vector<std::pair<std::size_t, int>> visits;
    for (std::size_t row = 0; row < cases.size(); ++row) {
        const Scan& scan = *cases[row].scan;
        const bool returns =
            row > 0 && !scan.patient.empty() && scan.patient == cases[row - 1].scan->patient;
        names.insert(names.end(), returns ? 0 : 1, scan.name);
        visits.emplace_back(names.size() - 1, returns ? visits.back().second + 1 : 1);
    }
    const bool keeps_names = are_codes(names);
    std::vector<std::pair<std::string, int>> patients;
    patients.reserve(visits.size());
    for (const auto& [patient, visit] : visits) {
        patients.emplace_back(keeps_names ? names[patient] : fmt::format("case{:03}", patient + 1),
                              visit);
    }
    return patients;
}

/// Empty where there is no choice to make, or none that the names would justify.
std::string label_cell(const FoundMask& mask, std::set<std::string>& chosen,
                       std::set<std::string>& open) {
    if (mask.labels.size() < 2) {
        return "";
    }
    std::vector<std::string> names;
    std::vector<const io::Label*> lesions;
    for (const io::Label& label : mask.labels) {
        const auto named = mask.label_names.find(label.text);
        names.push_back(named == mask.label_names.end() ? label.text
                                                        : label.text + " " + named->second);
        if (names_a_lesion(words_in(names.back()))) {
            lesions.push_back(&label);
        }
    }
    const std::string name = lesions.size() == 1 ? names[lesions[0] - mask.labels.data()] : "";
    if (name.empty() || name.find('|') != std::string::npos || io::csv_cell(name).find('\'') <= 1) {
        open.insert(names.begin(), names.end());
        return "";
    }
    chosen.insert(name);
    return lesions.front()->text;
}

std::string quoted_names(const std::set<std::string>& names) {
    std::vector<std::string> listed(names.size());
    std::ranges::transform(names, listed.begin(), io::in_quotes);
    listed.resize(std::min<std::size_t>(listed.size(), 30));
    return fmt::format("{}", fmt::join(listed, ", "));
}

/// A channel's name may hold only these.
std::string column_suffix(std::string channel, std::size_t channels) {
    if (channels == 1 && std::ranges::none_of(words_in(channel), is_channel_word)) {
        return "";
    }
    std::ranges::replace_if(channel, [](unsigned char byte) { return byte > 0x7f; }, '_');
    return "_" + (channel.empty() ? "main" : channel.substr(0, 40));
}

/// Without the columns that are empty throughout.
std::string table_text(const std::vector<std::pair<std::string, Words>>& columns) {
    std::vector<Words> rows(columns.front().second.size() + 1);
    for (const auto& [name, cells] : columns) {
        if (std::ranges::count(cells, "") < std::ssize(cells)) {
            rows.front().push_back(name);
            for (std::size_t row = 0; row < cells.size(); ++row) {
                rows[row + 1].push_back(io::csv_cell(cells[row]));
            }
        }
    }
    std::string text;
    for (const Words& row : rows) {
        text += fmt::format("{}\n", fmt::join(row, ","));
    }
    return text;
}

}  // namespace

CohortDraft draft_cohort(const std::filesystem::path& folder, const Wishes& wishes) {
    Inventory inventory = inventory_of(std::filesystem::canonical(folder));
    Pairing pairing = pair_scans(inventory, wishes);
    if (pairing.cases.empty()) {
        inventory.left_out.resize(std::min<std::size_t>(inventory.left_out.size(), 20));
        throw Error(fmt::format(
            "{} holds no case that chasm could put together; give each patient a folder with "
            "files such as ct.nii.gz and mask.nii.gz, or with DICOM, and unpack any archive{}{}",
            folder.string(), inventory.left_out.empty() ? "" : "\n",
            fmt::join(inventory.left_out, "\n")));
    }
    const std::vector patients = name_patients(pairing.cases);
    const bool has_visits =
        std::ranges::any_of(patients, [](const auto& own) { return own.second > 1; });
    const bool has_tests =
        std::ranges::any_of(pairing.cases, [](const PairedScan& own) { return own.scan->is_test; });
    std::vector<std::pair<std::string, Words>> columns;
    std::set<std::string> chosen;
    std::set<std::string> open;
    for (std::size_t row = 0; row < patients.size(); ++row) {
        std::size_t column = 0;
        const auto put = [&](const std::string& name, const std::string& cell) {
            if (row == 0) {
                columns.emplace_back(name, Words());
            }
            columns[column++].second.push_back(cell);
        };
        const PairedScan& own = pairing.cases[row];
        const auto& [patient, visit] = patients[row];
        put("id", has_visits ? fmt::format("{}_v{}", patient, visit) : patient);
        for (const FoundImage* image : own.images) {
            const std::string suffix = column_suffix(image->channel, own.images.size());
            put("image" + suffix, image->path.string());
            put("series" + suffix, image->needs_series ? image->series : "");
            put("volume" + suffix, image->volume);
        }
        put("mask", own.mask == nullptr ? "" : own.mask->path.string());
        put("label", own.mask == nullptr || !wishes.labels.empty()
                         ? fmt::format("{}", fmt::join(wishes.labels, "|"))
                         : label_cell(*own.mask, chosen, open));
        put("patient", has_visits ? patient : "");
        put("visit", has_visits ? std::to_string(visit) : "");
        put("split", has_tests ? (own.scan->is_test ? "test" : "train") : "");
    }
    CohortDraft draft{table_text(columns), inventory.left_out, {}};
    const auto note = [&](bool applies, const std::string& text) {
        draft.notes.insert(draft.notes.end(), applies ? 1 : 0, text);
    };
    note(true, fmt::format("the table has {} case{}; check it, since names and headers can mislead",
                           patients.size(), patients.size() == 1 ? "" : "s"));
    note(pairing.cases.front().mask == nullptr,
         "no mask was found, so whole images would be analyzed; put \"mask\" in the masks' names");
    note(!chosen.empty(), fmt::format("of masks with several labels, {} is taken as the lesion; "
                                      "--label takes another",
                                      quoted_names(chosen)));
    note(!open.empty(), fmt::format("masks have the labels {}; repeat this with --label and the "
                                    "one that you mean, or with --label all to join them",
                                    quoted_names(open)));
    note(has_visits,
         "by their folders or DICOM ids, some patients have several visits; check their order, and "
         "run it with --set study.patient=patient --set "
         "study.visit=visit");
    note(has_tests,
         "to keep the test cases out of the training, run it with --set study.split=split");
    return draft;
}

}  // namespace chasm::pipeline::discovery
