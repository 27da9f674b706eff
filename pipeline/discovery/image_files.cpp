// Groups image files into scans by their folders and names. A word that is not known may be a
// patient's name: it tells whose file it is, and names no channel unless most patients have it.

#include <functional>
#include <set>
#include <span>

#include "core/error.hpp"
#include "pipeline/discovery/discovery.hpp"

namespace chasm::pipeline::discovery {
namespace {

struct NamedFile {
    std::filesystem::path path;
    /// Of its name, and of folders such as CT/ or masks/ that only sort a patient's files.
    Words words;

    bool has(bool (*test)(const std::string&)) const { return std::ranges::any_of(words, test); }
};

struct ScanFiles {
    Scan scan;
    std::vector<NamedFile> files;
};

template <class Test>
Words words_where(Words words, const Test& test) {
    std::erase_if(words, std::not_fn(test));
    return words;
}

/// Returns false for an image. Where the name leaves a doubt, as in liver or tumor_t2, the content
/// decides.
bool add_if_mask(const NamedFile& file, Scan& scan, Inventory& inventory) {
    const bool is_named_mask = (file.has(is_lesion_word) && !file.has(is_channel_word)) ||
                               file.has([](const std::string& word) {
                                   return is_mask_word(word) && !is_lesion_word(word);
                               });
    if (!is_named_mask && !file.has(is_lesion_word) && !file.words.empty() &&
        std::ranges::all_of(file.words, is_known_word)) {
        return false;
    }
    try {
        const io::MaskImage mask = io::read_mask(file.path, {{io::all_labels}}, {}, std::nullopt);
        if (!is_named_mask && (!mask.findings.all.empty() || mask.labels.size() > 32)) {
            return false;
        }
        if (!file.has(is_lesion_word) && file.has([](const std::string& word) {
                return word.starts_with("brain") || word.starts_with("body");
            })) {
            inventory.leave_out(file.path, "it outlines the brain or the body, and no lesion");
        } else {
            scan.masks.push_back({file.path, joined(words_where(file.words, is_channel_word)),
                                  names_a_lesion(file.words), mask.labels});
        }
        return true;
    } catch (const Error& error) {
        inventory.left_out.insert(inventory.left_out.end(), is_named_mask ? 1 : 0, error.what());
        return is_named_mask;
    }
}

/// A channel gets as few words as tell it from the others.
Scan scan_of(ScanFiles own, const std::set<std::string>& usual_words, Inventory& inventory) {
    std::erase_if(own.files,
                  [&](const NamedFile& file) { return add_if_mask(file, own.scan, inventory); });
    const auto short_name = [](const NamedFile& file) {
        return joined(words_where(file.words, is_channel_word));
    };
    for (const NamedFile& file : own.files) {
        std::string name = short_name(file);
        if (name.empty() || std::ranges::count(own.files, name, short_name) > 1) {
            name = joined(words_where(file.words, [&](const std::string& word) {
                return is_channel_word(word) || is_qualifier_word(word) ||
                       usual_words.contains(word);
            }));
        }
        try {
            io::read_header(file.path, {});
            own.scan.images.push_back({file.path, name == "pt" ? "pet" : name});
        } catch (const Error& error) {
            inventory.left_out.emplace_back(error.what());
        }
    }
    return own.scan;
}

/// The unknown words that several patients have, and over half of them.
std::set<std::string> usual_words_in(const std::vector<ScanFiles>& scans) {
    std::set<std::filesystem::path> patients;
    std::map<std::string, std::set<std::filesystem::path>> having;
    for (const auto& [scan, files] : scans) {
        const std::filesystem::path patient =
            scan.patient.empty() ? scan.place : std::filesystem::path(scan.patient);
        patients.insert(patient);
        for (const NamedFile& file : files) {
            for (const std::string& word : words_where(file.words, std::not_fn(is_known_word))) {
                having[word].insert(patient);
            }
        }
    }
    std::set<std::string> usual;
    for (const auto& [word, own] : having) {
        if (own.size() > 1 && 2 * own.size() > patients.size()) {
            usual.insert(word);
        }
    }
    return usual;
}

/// Takes out the words that all files have, such as the project's name.
void drop_shared_words(std::vector<NamedFile>& files) {
    for (const std::string& word : Words(files.front().words)) {
        if (files.size() > 1 && !is_channel_word(word) &&
            std::ranges::all_of(files, [&](const NamedFile& file) {
                return std::ranges::count(file.words, word) > 0;
            })) {
            for (NamedFile& file : files) {
                file.words.erase(std::ranges::find(file.words, word));
            }
        }
    }
}

/// By the unknown words, as in p01_ct and p01_mask. Empty where all files are one patient's. A
/// folder below the top is taken for one patient's unless it pairs several masks with images.
std::map<std::string, std::vector<NamedFile>> by_patient_words(std::vector<NamedFile> files,
                                                               bool is_top) {
    drop_shared_words(files);
    std::map<std::string, std::vector<NamedFile>> patients;
    std::set<std::string> named;
    for (const NamedFile& file : files) {
        const std::string name = joined(words_where(file.words, std::not_fn(is_known_word)));
        patients[name].push_back({file.path, words_where(file.words, is_known_word)});
        if (file.has(is_known_word) || name.find_first_of("0123456789") != std::string::npos) {
            named.insert(name);
        }
    }
    const auto pairs = std::ranges::count_if(patients, [](const auto& entry) {
        const auto masks = std::ranges::count_if(
            entry.second, [](const NamedFile& file) { return file.has(is_mask_word); });
        return !entry.first.empty() && masks > 0 && masks < std::ssize(entry.second);
    });
    named.erase("");
    return pairs > 1 || (is_top && named.size() > 1) ? patients : decltype(patients){};
}

/// Such as CT or masks. One such as tumor1 is a patient's, and one such as pre a visit's.
bool only_sorts_files(const Words& folder) {
    return std::ranges::all_of(folder, [](const std::string& word) {
        return is_channel_word(word) || is_filler_word(word) ||
               (is_mask_word(word) && !is_lesion_word(word) && word.back() > '9');
    });
}

std::map<std::filesystem::path, std::vector<NamedFile>> by_folder(
    const std::vector<std::filesystem::path>& files, const std::filesystem::path& top) {
    std::map<std::filesystem::path, std::vector<NamedFile>> groups;
    for (const std::filesystem::path& path : files) {
        NamedFile file{path, words_in(stem_of_image(path))};
        std::filesystem::path folder = path.parent_path();
        for (; folder != top && only_sorts_files(words_in(folder.filename().string()));
             folder = folder.parent_path()) {
            const Words added = words_where(
                words_in(folder.filename().string()),
                [&](const std::string& word) { return std::ranges::count(file.words, word) == 0; });
            file.words.insert(file.words.begin(), added.begin(), added.end());
        }
        groups[folder].push_back(std::move(file));
    }
    return groups;
}

/// A visit's folder may lie in the patient's, or hold it.
ScanFiles one_scan(const std::filesystem::path& folder, std::vector<NamedFile> files,
                   const std::filesystem::path& top) {
    Scan scan{folder, folder.filename().string()};
    const std::filesystem::path above = folder.parent_path();
    const std::string time = time_of_visit(scan.name);
    // At the top, eight digits are more likely a record number than a date.
    if (folder != top && !time.empty() && (above != top || time.find(' ') != std::string::npos)) {
        scan = {folder, above.filename().string(), above.string(), time};
    } else if (folder != top && above != top && !time_of_visit(above.filename().string()).empty()) {
        scan.patient = (above.parent_path() / scan.name).string();
        scan.time = time_of_visit(above.filename().string());
    }
    const Words of_patient = words_in(scan.name);
    for (NamedFile& file : files) {
        const auto found = std::ranges::search(file.words, of_patient);
        if (!std::ranges::all_of(of_patient, is_known_word)) {
            file.words.erase(found.begin(), found.end());
        }
    }
    drop_shared_words(files);
    return {scan, files};
}

/// As in images/p01/ and masks/p01/.
void join_parallel_folders(std::span<Scan> scans) {
    std::map<std::pair<std::string, std::string>, std::vector<Scan*>> namesakes;
    for (Scan& scan : scans) {
        namesakes[{scan.name, scan.time}].push_back(&scan);
    }
    for (auto& [name, own] : namesakes) {
        std::ranges::sort(own, {}, [](const Scan* scan) { return scan->masks.size(); });
        if (own.size() == 2 && own[0]->masks.empty() && own[1]->images.empty()) {
            own[0]->masks = own[1]->masks;
        }
    }
}

}  // namespace

void add_image_files(const std::vector<std::filesystem::path>& files, Inventory& inventory) {
    std::vector<ScanFiles> scans;
    for (const auto& [folder, own] : by_folder(files, inventory.folder)) {
        const auto patients = by_patient_words(own, folder == inventory.folder);
        for (const auto& [name, of_patient] : patients) {
            scans.push_back({{of_patient.front().path, name}, of_patient});
        }
        if (patients.empty()) {
            scans.push_back(one_scan(folder, own, inventory.folder));
        }
    }
    const std::set<std::string> usual_words = usual_words_in(scans);
    for (const ScanFiles& own : scans) {
        inventory.scans.push_back(scan_of(own, usual_words, inventory));
    }
    join_parallel_folders(std::span(inventory.scans).last(scans.size()));
}

}  // namespace chasm::pipeline::discovery
