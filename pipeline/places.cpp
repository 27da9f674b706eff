#include "pipeline/places.hpp"

#include "pipeline/artifacts/artifact.hpp"

namespace chasm::pipeline {
namespace {

namespace fs = std::filesystem;

fs::path real_path(const fs::path& file) {
    std::error_code unknown;
    return fs::weakly_canonical(
        fs::absolute(file.has_filename() ? file : file.parent_path(), unknown), unknown);
}

std::string signpost(const fs::path& name) {
    return digest_of({name.string()}).substr(0, 2);
}

std::optional<fs::path> follow_from(const fs::path& here, std::string_view signposts,
                                    const std::string& place) {
    if (signposts.size() < 2) {
        return place_of(here) == place ? std::optional(here) : std::nullopt;
    }
    std::error_code unlisted;
    for (fs::directory_iterator entry(here, unlisted);
         !unlisted && entry != fs::directory_iterator(); entry.increment(unlisted)) {
        if (signposts.starts_with(signpost(entry->path().filename()))) {
            if (std::optional<fs::path> found =
                    follow_from(entry->path(), signposts.substr(2), place)) {
                return found;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::string place_of(const fs::path& file) {
    return digest_of({real_path(file).string()});
}

std::string route_to(const fs::path& file) {
    const fs::path whole = real_path(file);
    // A network share's root would name its server.
    std::string route =
        (whole.root_name().string().ends_with(':') ? whole.root_name().string() : "") + "/";
    for (const fs::path& name : whole.relative_path()) {
        route += signpost(name);
    }
    return route;
}

std::optional<fs::path> follow_route(const std::string& route, const std::string& place) {
    const std::size_t root = route.find('/') + 1;
    return follow_from(route.substr(0, root), std::string_view(route).substr(root), place);
}

}  // namespace chasm::pipeline
