// Groups image files into scans by their folders and names.

#include <fmt/format.h>

#include <regex>

#include "io/text.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/discovery/discovery.hpp"

namespace chasm::pipeline::discovery {
namespace {

struct NamedFile {
    std::filesystem::path path;
    /// Of its name, and of folders such as CT/ or masks/ that only sort a patient's files.
    Words words;
};

using FileGroups = std::map<std::filesystem::path, std::vector<NamedFile>>;

Words words_where(Words words, bool (*test)(const std::string&), bool wanted = true) {
    std::erase_if(words, [&](const std::string& word) { return test(word) != wanted; });
    return words;
}

/// Throws Error unless it is a label image.
std::vector<io::Label> labels_of_file(const std::filesystem::path& path, bool is_named_mask) {
    const io::MaskImage mask = io::read_mask(path, {{io::all_labels}}, {}, std::nullopt);
    if (!is_named_mask && (!mask.findings.all.empty() || mask.labels.size() > 32)) {
        throw Error("it is an image");
    }
    return mask.labels;
}

/// A file whose name says nothing, such as liver.nii.gz, is told by its content.
void add_file(const NamedFile& file, const std::string& channel, Scan& scan, Inventory& inventory) {
    const bool is_named_mask = std::ranges::any_of(file.words, is_mask_word);
    try {
        if (is_named_mask || std::ranges::none_of(file.words, is_known_word)) {
            scan.masks.push_back({file.path, joined(words_where(file.words, is_channel_word)),
                                  std::ranges::any_of(file.words, is_lesion_word),
                                  labels_of_file(file.path, is_named_mask)});
            return;
        }
    } catch (const Error& error) {
        if (is_named_mask) {
            inventory.left_out.emplace_back(error.what());
            return;
        }
    }
    try {
        io::read_header(file.path, {});
        scan.images.push_back({file.path, channel});
    } catch (const Error& error) {
        inventory.left_out.emplace_back(error.what());
    }
}

/// Words that a channel does not need may be a patient's name, and are dropped.
void add_files(const std::vector<NamedFile>& files, Scan scan, Inventory& inventory) {
    const auto short_name = [](const NamedFile& file) {
        return std::ranges::any_of(file.words, is_mask_word)
                   ? "mask"
                   : joined(words_where(file.words, is_channel_word));
    };
    for (const NamedFile& file : files) {
        const std::string name = std::ranges::count(files, short_name(file), short_name) == 1
                                     ? short_name(file)
                                     : joined(words_where(file.words, is_filler_word, false));
        add_file(file, name == "pt" ? "pet" : name, scan, inventory);
    }
    inventory.scans.push_back(std::move(scan));
}

/// Takes out the words that all files have, such as the patient's or the project's name.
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

/// By the words that are neither a channel's nor a mask's, as in p01_ct and p01_mask. Empty
/// unless that pairs several masks with images.
std::map<std::string, std::vector<NamedFile>> by_patient_words(std::vector<NamedFile> files) {
    drop_shared_words(files);
    std::map<std::string, std::vector<NamedFile>> patients;
    for (const NamedFile& file : files) {
        patients[joined(words_where(file.words, is_known_word, false))].push_back(
            {file.path, words_where(file.words, is_known_word)});
    }
    const auto pairs = std::ranges::count_if(patients, [](const auto& entry) {
        const auto masks = std::ranges::count_if(entry.second, [](const NamedFile& file) {
            return std::ranges::any_of(file.words, is_mask_word);
        });
        return !entry.first.empty() && masks > 0 && masks < std::ssize(entry.second);
    });
    const bool are_numbered = std::ranges::all_of(patients, [](const auto& entry) {
        return entry.first.find_first_of("0123456789") != std::string::npos;
    });
    return pairs > 1 || (are_numbered && patients.size() > 1) ? patients : decltype(patients){};
}

/// imagesTr/NAME_0000.nii.gz and labelsTr/NAME.nii.gz, with the names in dataset.json.
void add_nnunet_files(const std::filesystem::path& folder, const std::vector<NamedFile>& files,
                      Inventory& inventory) {
    const Json dataset = std::filesystem::exists(folder / "dataset.json")
                             ? read_config_file(folder / "dataset.json")
                             : Json::object();
    const auto entries = [&](const char* key) {
        std::map<std::string, std::string> names;
        const Json listed = dataset.contains(key) ? dataset[key] : Json::object();
        for (const auto& [name, value] : listed.items()) {
            // Version 1 lists names by number, and version 2 numbers by name.
            if (value.is_string() && io::parse_number(name)) {
                names[name] = value.get<std::string>();
            } else {
                names[value.is_string() ? value.get<std::string>() : value.dump()] = name;
            }
        }
        return names;
    };
    auto channels = entries(dataset.contains("modality") ? "modality" : "channel_names");
    std::map<std::string, Scan> scans;
    for (const NamedFile& file : files) {
        static const std::regex numbered(R"((.*)_(\d{4}))");
        const std::string role = file.path.parent_path().filename().string();
        const std::string stem = stem_of_image(file.path);
        std::smatch parts;
        const bool is_image = role.starts_with("images");
        const bool has_number = is_image && std::regex_match(stem, parts, numbered);
        const std::string name = has_number ? parts.str(1) : stem;
        Scan& scan = scans.try_emplace(name, Scan{file.path, name}).first->second;
        scan.is_test = role.ends_with("Ts");
        const std::string number = has_number ? std::to_string(std::stoi(parts.str(2))) : "0";
        const std::string channel = joined(words_in(channels[number]));
        // A name such as zscore may stand for several.
        const bool is_own = std::ranges::count(channels, channels[number],
                                               [](const auto& own) { return own.second; }) == 1;
        add_file({file.path, {is_image ? "image" : "mask"}},
                 is_own && !channel.empty() ? channel : "channel" + number, scan, inventory);
        for (FoundMask& mask : scan.masks) {
            mask.label_names = entries("labels");
        }
    }
    for (auto& [name, scan] : scans) {
        inventory.scans.push_back(std::move(scan));
    }
}

FileGroups by_folder(const std::vector<std::filesystem::path>& files,
                     const std::filesystem::path& top) {
    FileGroups groups;
    for (const std::filesystem::path& path : files) {
        NamedFile file{path, words_in(stem_of_image(path))};
        std::filesystem::path folder = path.parent_path();
        for (; folder != top; folder = folder.parent_path()) {
            const Words words = words_in(folder.filename().string());
            // A folder such as tumor1 is a patient's.
            if (!std::ranges::all_of(words, [](const std::string& word) {
                    return is_channel_word(word) ||
                           (is_known_word(word) && !is_lesion_word(word) && word.back() > '9');
                })) {
                break;
            }
            std::ranges::copy_if(words, std::inserter(file.words, file.words.begin()),
                                 [own = file.words](const std::string& word) {
                                     return std::ranges::count(own, word) == 0;
                                 });
        }
        groups[folder].push_back(std::move(file));
    }
    return groups;
}

Scan scan_in(const std::filesystem::path& folder, const std::filesystem::path& top) {
    Scan scan{folder, folder.filename().string()};
    if (folder != top && names_a_visit(scan.name)) {
        const std::string visit = io::lower_case(scan.name);
        const auto begins_with = [&](const char* word) { return visit.starts_with(word); };
        const bool is_first = std::ranges::any_of(std::array{"base", "pre", "before"}, begins_with);
        const bool is_last = std::ranges::any_of(std::array{"post", "after"}, begins_with);
        const std::size_t digits = std::min(visit.find_first_of("0123456789"), visit.size());
        scan.patient = folder.parent_path().string();
        scan.time = fmt::format("{}{}{:0>12}", is_first ? 0 : (is_last ? 2 : 1),
                                visit.substr(0, digits), visit.substr(digits));
        scan.name = folder.parent_path().filename().string();
    }
    return scan;
}

}  // namespace

void add_image_files(const std::vector<std::filesystem::path>& files, Inventory& inventory) {
    for (auto& [folder, own] : by_folder(files, inventory.folder)) {
        std::vector<NamedFile> of_nnunet;
        std::ranges::copy_if(own, std::back_inserter(of_nnunet), [](const NamedFile& file) {
            return std::ranges::count(std::array{"imagesTr", "imagesTs", "labelsTr", "labelsTs"},
                                      file.path.parent_path().filename().string()) > 0;
        });
        if (!of_nnunet.empty()) {
            add_nnunet_files(folder, of_nnunet, inventory);
        } else if (const auto patients = by_patient_words(own); !patients.empty()) {
            for (const auto& [name, of_patient] : patients) {
                add_files(of_patient, {of_patient.front().path, name}, inventory);
            }
        } else {
            drop_shared_words(own);
            add_files(own, scan_in(folder, inventory.folder), inventory);
        }
    }
}

}  // namespace chasm::pipeline::discovery
