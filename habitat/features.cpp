#include "habitat/features.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "core/error.hpp"
#include "filters/families.hpp"
#include "haralick/maps.hpp"
#include "texture/maps.hpp"

namespace chasm::habitat {
namespace {

using windowing::Input;

/// With their bare names, at the first scale.
std::vector<Column> chosen_features(const Channel& channel, std::size_t place) {
    std::vector<Column> chosen;
    for (const std::string& name : channel.features) {
        bool known = false;
        for (const windowing::Family& family : families()) {
            for (int feature = 0; feature < std::ssize(family.features); ++feature) {
                const windowing::FeatureFacts& facts = family.features[feature];
                if (facts.name == name || std::ranges::count(facts.sets, name) > 0) {
                    known = true;
                    if (std::ranges::count(chosen, facts.name, &Column::name) == 0) {
                        chosen.push_back({std::string(facts.name), place, &family, feature, 0});
                    }
                }
            }
        }
        if (!known) {
            throw UsageError(fmt::format(R"(there is no feature or set "{}"; choose from {})", name,
                                         fmt::join(feature_choices(), ", ")));
        }
    }
    return chosen;
}

std::size_t scale_count(const Texture& texture) {
    return (texture.windows_mm.empty() ? texture.windows.size() : texture.windows_mm.size()) *
           texture.distances.size();
}

/// The ending of a texture feature's name at one of the scales. Nothing if it has no map there.
std::optional<std::string> scale_suffix(const Texture& texture, std::size_t scale,
                                        bool takes_distance) {
    const std::size_t window = scale / texture.distances.size();
    const std::size_t distance = scale % texture.distances.size();
    if (!takes_distance && distance > 0) {
        return std::nullopt;
    }
    if (!texture.names_scale && scale_count(texture) == 1) {
        return "";
    }
    return fmt::format("__w{}_d{}",
                       texture.windows_mm.empty() ? std::to_string(texture.windows[window])
                                                  : fmt::format("{}mm", texture.windows_mm[window]),
                       takes_distance ? texture.distances[distance] : 1);
}

bool is_plain(const Column& column) {
    return column.facts().input == Input::values;
}

}  // namespace

const std::vector<windowing::Family>& families() {
    static const std::vector<windowing::Family> all{
        haralick::co_occurrence_family(), texture::texture_family(), filters::intensity_family(),
        filters::local_difference_family(), filters::chi_square_family()};
    return all;
}

std::vector<std::string> feature_choices() {
    std::set<std::string> sets;
    std::vector<std::string> names;
    for (const windowing::Family& family : families()) {
        for (const windowing::FeatureFacts& facts : family.features) {
            for (const std::string_view set : facts.sets) {
                sets.emplace(set);
            }
            names.emplace_back(facts.name);
        }
    }
    names.insert(names.begin(), sets.begin(), sets.end());
    return names;
}

std::vector<Column> columns_of(const Settings& settings) {
    std::vector<Column> columns;
    for (std::size_t place = 0; place < settings.channels.size(); ++place) {
        const Channel& channel = settings.channels[place];
        const std::string prefix = channel.name.empty() ? "" : channel.name + "__";
        const std::vector<Column> chosen = chosen_features(channel, place);
        for (auto run = chosen.begin(); run != chosen.end();) {
            const bool plain = is_plain(*run);
            const auto end = plain ? run + 1 : std::find_if(run, chosen.end(), is_plain);
            for (std::size_t scale = 0; scale < (plain ? 1 : scale_count(channel.texture));
                 ++scale) {
                for (const Column& own : std::span(run, end)) {
                    if (const std::optional<std::string> suffix =
                            plain ? ""
                                  : scale_suffix(channel.texture, scale,
                                                 own.facts().takes_distance)) {
                        columns.push_back(
                            {prefix + own.name + *suffix, place, own.family, own.feature, scale});
                    }
                }
            }
            run = end;
        }
    }
    return columns;
}

std::vector<std::string> feature_names(const Settings& settings) {
    std::vector<std::string> names;
    std::ranges::transform(columns_of(settings), std::back_inserter(names), &Column::name);
    return names;
}

Input input_of(const Channel& channel) {
    Input most = Input::values;
    for (const Column& column : chosen_features(channel, 0)) {
        most = std::max(most, column.facts().input);
    }
    return most;
}

const Channel& first_textured(const Settings& settings) {
    const auto found = std::ranges::find_if(settings.channels, has_texture);
    return found == settings.channels.end() ? settings.channels.at(0) : *found;
}

std::string family_revisions(const std::vector<Column>& columns) {
    std::set<std::string> revised;
    for (const Column& column : columns) {
        revised.insert(fmt::format(" {} {}", column.family->name, column.family->revision));
    }
    return fmt::format("{}", fmt::join(revised, ""));
}

}  // namespace chasm::habitat
