#include <regex>

#include "io/text.hpp"
#include "pipeline/config/config.hpp"
#include "pipeline/config/json.hpp"
#include "pipeline/discovery/discovery.hpp"

namespace chasm::pipeline::discovery {
namespace {

using Names = std::map<std::string, std::string>;

/// Version 1 lists names by number, and version 2 the labels' numbers by name.
Names names_by_number(const Json& dataset, const char* key) {
    Names names;
    const Json listed = dataset.contains(key) ? dataset[key] : Json::object();
    for (const auto& [name, value] : listed.items()) {
        if (value.is_string() && io::parse_number(name)) {
            names[name] = value.get<std::string>();
        } else {
            names[value.is_string() ? value.get<std::string>() : value.dump()] = name;
        }
    }
    return names;
}

/// A name such as zscore may stand for several.
std::string channel_numbered(const Names& channels, const std::string& number) {
    const std::string name = channels.contains(number) ? channels.at(number) : "";
    return !words_in(name).empty() &&
                   std::ranges::count(channels, name, &Names::value_type::second) == 1
               ? joined(words_in(name))
               : "channel" + number;
}

/// The case's name, and the channel's number if there is one.
std::pair<std::string, std::string> parts_of_stem(const std::filesystem::path& file) {
    static const std::regex numbered(R"((.*)_(0\d{3}))");
    const std::string stem = stem_of_image(file);
    std::smatch parts;
    return file.parent_path().filename().string().starts_with("images") &&
                   std::regex_match(stem, parts, numbered)
               ? std::pair(parts.str(1), std::to_string(std::stoi(parts.str(2))))
               : std::pair(stem, std::string());
}

void add_dataset(const std::filesystem::path& folder,
                 const std::vector<std::filesystem::path>& files, Inventory& inventory) {
    const Json dataset = std::filesystem::exists(folder / "dataset.json")
                             ? read_config_file(folder / "dataset.json")
                             : Json::object();
    const Names channels =
        names_by_number(dataset, dataset.contains("modality") ? "modality" : "channel_names");
    std::map<std::pair<std::string, bool>, Scan> scans;
    for (const std::filesystem::path& file : files) {
        const std::string role = file.parent_path().filename().string();
        const auto [name, number] = parts_of_stem(file);
        const bool is_test = role.ends_with("Ts");
        Scan& scan =
            scans.try_emplace({name, is_test}, Scan{file, name, "", "", is_test}).first->second;
        if (role.starts_with("labels")) {
            try {
                scan.masks.push_back(
                    {file, "", false,
                     io::read_mask(file, {{io::all_labels}}, {}, std::nullopt).labels,
                     names_by_number(dataset, "labels")});
            } catch (const Error& error) {
                inventory.left_out.emplace_back(error.what());
            }
        } else if (number.empty() && channels.size() > 1) {
            // The Medical Segmentation Decathlon keeps all channels in one file.
            for (const auto& [volume, unused] : channels) {
                scan.images.push_back(
                    {file, channel_numbered(channels, volume), "", false, volume});
            }
        } else {
            scan.images.push_back(
                {file, channel_numbered(channels, number.empty() ? "0" : number)});
        }
    }
    for (auto& [name, scan] : scans) {
        inventory.scans.push_back(std::move(scan));
    }
}

}  // namespace

void add_nnunet_files(std::vector<std::filesystem::path>& files, Inventory& inventory) {
    std::map<std::filesystem::path, std::vector<std::filesystem::path>> datasets;
    for (const std::filesystem::path& file : files) {
        if (std::ranges::count(std::array{"imagesTr", "imagesTs", "labelsTr", "labelsTs"},
                               file.parent_path().filename().string()) > 0) {
            datasets[file.parent_path().parent_path()].push_back(file);
        }
    }
    for (const auto& [folder, own] : datasets) {
        // Others borrow the folders' names, and name the channels in words.
        if (std::filesystem::exists(folder / "dataset.json") ||
            std::ranges::any_of(
                own, [](const auto& file) { return !parts_of_stem(file).second.empty(); })) {
            add_dataset(folder, own, inventory);
            std::erase_if(files,
                          [&](const auto& file) { return std::ranges::binary_search(own, file); });
        }
    }
}

}  // namespace chasm::pipeline::discovery
