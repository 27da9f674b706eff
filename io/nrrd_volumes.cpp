#include "io/nrrd_volumes.hpp"

#include <fstream>

#include "io/formats.hpp"

namespace chasm::io {

std::unique_ptr<system::ScratchFile> with_volumes_as_list(const std::filesystem::path& path) {
    if (opening_of(path, 4) != "NRRD") {
        return nullptr;
    }
    std::ifstream file(path, std::ios::binary);
    std::string header;
    std::string kinds;
    for (std::string line;
         std::getline(file, line) && line.size() > 1 && header.size() < 1 << 20;) {
        if (line.starts_with("space directions:") && line.find("none") != std::string::npos) {
            kinds = "kinds:";
            for (std::size_t at = line.find_first_of("(n", 17); at != std::string::npos;
                 at = line.find_first_of("(n", at + 4)) {
                kinds += line[at] == '(' ? " domain" : " list";
            }
        }
        if (line.starts_with("data file:") ||
            (line.starts_with("kinds:") &&
             (line.find("list") != std::string::npos || line.find("color") != std::string::npos))) {
            return nullptr;
        }
        header += line.starts_with("kinds:") ? "" : line + "\n";
    }
    if (kinds.empty()) {
        return nullptr;
    }
    auto copy = std::make_unique<system::ScratchFile>();
    std::ofstream(copy->path(), std::ios::binary) << header << kinds << "\n\n" << file.rdbuf();
    return copy;
}

}  // namespace chasm::io
