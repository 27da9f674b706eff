#include "pipeline/shareable.hpp"

#include <set>

#include "pipeline/config/keys.hpp"

namespace chasm::pipeline {
namespace {

const std::set<std::string>& own_words() {
    static const std::set<std::string> words = [] {
        std::set<std::string> all{"image",           "images",   "mask",  "series",
                                  "volume",          "habitats", "all",   "reference_mask",
                                  "reference_label", "mode",     "width", "origin"};
        for (const Key& key : config_keys()) {
            all.insert(key.path);
            for (const Json& part : key.type.flatten()) {
                if (part.is_string()) {
                    all.insert(part.get<std::string>());
                }
            }
        }
        return all;
    }();
    return words;
}

void replace_path(std::string& message, const CaseFile& file) {
    const std::string path = file.path.string();
    // A folder may be called "a" or "the".
    const bool is_plain_word = path.find_first_of("/.") == std::string::npos;
    for (std::size_t at = message.find(path); at != std::string::npos;
         at = message.find(path, at + 1)) {
        std::size_t end = at + path.size();
        if ((at > 0 && message[at - 1] != ' ' && message[at - 1] != '\n') ||
            (is_plain_word && message[end] != ':' && message[end] != '/')) {
            continue;
        }
        // A file within it.
        if (message[end] == '/' || path.ends_with('/')) {
            end = std::min({message.find(": ", end), message.find(" is ", end),
                            message.find(" exists", end), message.find(" does ", end),
                            message.size()});
        }
        message.replace(at, end - at, file.role);
        at += file.role.size() - 1;
    }
}

}  // namespace

std::string shareable(std::string message, std::vector<CaseFile> files) {
    std::erase_if(files, [](const CaseFile& file) { return file.path.empty(); });
    std::ranges::stable_sort(files, std::greater(),
                             [](const CaseFile& file) { return file.path.native().size(); });
    for (const CaseFile& file : files) {
        replace_path(message, file);
    }
    for (std::size_t start = message.find('"'); start != std::string::npos;) {
        std::size_t end = std::min(message.find('"', start + 1), message.size());
        if (!own_words().contains(message.substr(start + 1, end - start - 1))) {
            message.replace(start + 1, end - start - 1, "...");
            end = start + 4;
        }
        start = message.find('"', end + 1);
    }
    return message;
}

std::string with_path(const std::string& message, const std::vector<CaseFile>& files) {
    const auto file =
        std::ranges::find(files, message.substr(0, message.find(": ")), &CaseFile::role);
    return file == files.end() ? message : file->path.string() + message.substr(file->role.size());
}

}  // namespace chasm::pipeline
