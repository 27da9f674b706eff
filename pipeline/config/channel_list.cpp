#include "pipeline/config/channel_list.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "io/text.hpp"
#include "pipeline/config/cases.hpp"
#include "pipeline/config/cut_keys.hpp"
#include "pipeline/config/filter_keys.hpp"
#include "pipeline/config/formula.hpp"
#include "pipeline/config/kinetic_keys.hpp"
#include "pipeline/config/resolve.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

constexpr const char* register_without_others =
    "on the first channel, which the others are moved onto; set it for another";
constexpr const char* baseline_without_use =
    R"(without "preprocess.normalize" or "preprocess.clip_percentiles"; remove it, or set one of them, and not to "auto")";

void require_shared(const Json& own, const Json& other, const std::vector<std::string>& keys) {
    for (const std::string& key : keys) {
        if (own.at(pointer_to(key)) != other.at(pointer_to(key))) {
            const bool for_directions =
                key.starts_with("haralick") && !key.ends_with("keep_directions");
            throw UsageError(fmt::format(
                R"("{}" must be the same for all channels{}; set it outside "channels")", key,
                for_directions ? " with keep_directions" : ""));
        }
    }
}

constexpr std::array derivation_keys{"formula", "filter", "kinetic"};

/// Those of them that a channel's keys have.
std::vector<std::string> derivations_in(const Json& keys) {
    std::vector<std::string> found;
    std::ranges::copy_if(derivation_keys, std::back_inserter(found),
                         [&](const char* key) { return !keys.value(key, Json()).is_null(); });
    return found;
}

/// The place of the channel that a "filter" or a "kinetic" is of. An only image needs no naming.
std::size_t source_of(const Json& keys, const std::string& key, const std::vector<std::string>& all,
                      std::size_t images) {
    check_value(*find_key(key), keys[key]);
    const std::span names = std::span(all).first(key == "kinetic" ? images : all.size());
    const Json name = keys[key].value("of", images == 1 ? Json(names.front()) : Json());
    const auto found = std::ranges::find(
        names, name.is_string() ? io::lower_case(name.get<std::string>()) : "", io::lower_case);
    if (found == names.end()) {
        throw UsageError(fmt::format(R"(the {}'s "of" is {}; it must be one of the channels {})",
                                     key == "kinetic" ? "kinetic map" : key, brief(name),
                                     fmt::join(names, ", ")));
    }
    return found - names.begin();
}

/// The names of all channels. Derived ones are in the order of their names, but after their
/// sources, and filtered ones as late as they can be.
std::vector<std::string> with_derived(std::vector<std::string> names, const Json& changes,
                                      const Json& spellings) {
    std::vector<std::string> all = names;
    for (const auto& [lower, name] : spellings.items()) {
        if (!is_derived(changes[lower])) {
            continue;
        }
        if (names.front().empty() || std::ranges::count(names, lower, io::lower_case) > 0) {
            throw UsageError(fmt::format(
                "the channel {} has a {}, {}", brief(name), derivations_in(changes[lower]).front(),
                names.front().empty()
                    ? R"(but the image has no name for it to use; give the cases "images")"
                    : "and also images; give it one of them"));
        }
        check_channel_name(name, all);
        all.push_back(name);
    }
    const auto has_filter = [&](const std::string& name) {
        return !changes[io::lower_case(name)].value("filter", Json()).is_null();
    };
    std::map<std::string, std::vector<std::size_t>> waiting;
    for (const std::string& name : std::span(all).subspan(names.size())) {
        in_context("channels." + name, [&] {
            const Json& own = changes[io::lower_case(name)];
            const std::vector<std::string> kinds = derivations_in(own);
            if (kinds.size() > 1) {
                throw UsageError(fmt::format(R"(it has a "{}" and a "{}"; give each a channel)",
                                             kinds[0], kinds[1]));
            }
            if (kinds.front() != "formula") {
                waiting[name] = {source_of(own, kinds.front(), all, names.size())};
                return;
            }
            const Json& formula = own["formula"];
            if (!formula.is_string()) {
                throw UsageError(
                    fmt::format(R"("formula" is {}; it must be a text in quotes)", brief(formula)));
            }
            waiting[name] = derivation_from(formula, all).sources;
        });
    }
    while (!waiting.empty()) {
        const auto rank = [&](const auto& own) {
            return std::pair(
                std::ranges::any_of(
                    own.second, [&](std::size_t source) { return waiting.contains(all[source]); }),
                has_filter(own.first));
        };
        const auto ready = std::ranges::min_element(waiting, {}, rank);
        if (rank(*ready).first) {
            throw UsageError(
                fmt::format("the {} of {} goes round in a circle; derive each channel from others",
                            has_filter(ready->first) ? "filter" : "formula", brief(ready->first)));
        }
        names.push_back(ready->first);
        waiting.erase(ready);
    }
    return names;
}

/// The places of the images that a kinetic map is of.
std::set<std::size_t> series_among(const std::vector<std::string>& names, std::size_t images,
                                   const Json& changes) {
    std::set<std::size_t> places;
    for (const std::string& name : std::span(names).subspan(images)) {
        if (const Json& own = changes[io::lower_case(name)];
            derivations_in(own).front() == "kinetic") {
            places.insert(source_of(own, "kinetic", names, images));
        }
    }
    return places;
}

/// What a study sets in the unit of its images is not for a filtered or a kinetic channel.
void leave_to_source(Json& own, const Json& own_changes) {
    const auto reset = [&](const std::string& path) {
        if (!own_changes.contains(path)) {
            own[pointer_to(path)] = find_key(path)->default_value;
        }
    };
    for (const char* path :
         {"preprocess.range", "preprocess.range_mode", "preprocess.outlier_sigma",
          "preprocess.normalize", "preprocess.normalize_over", "preprocess.clip_percentiles",
          "descriptor_bin_width", "filters"}) {
        reset(path);
    }
    const bool has_own_bins = std::ranges::any_of(
        std::array{"mode", "width", "origin", "count"},
        [&](const std::string& key) { return own_changes.contains("haralick.levels." + key); });
    if (Json& levels = own["haralick"]["levels"];
        !has_own_bins && levels["count"].is_null() &&
        input_of(fields_from(own).method.channels.front()) == windowing::Input::exact_levels) {
        levels.update({{"mode", "bin_count"}, {"count", habitat::usual_bins.count}});
        reset("haralick.levels.width");
        reset("haralick.levels.origin");
    }
}

/// A channel does not inherit what it has no use for, and may not ask for it.
void drop_idle_steps(Json& own, const Json& own_changes, bool first) {
    const auto drop = [&](const std::string& path, const char* where) {
        const Json& usual = find_key(path)->default_value;
        if (std::exchange(own[pointer_to(path)], usual) != usual && own_changes.contains(path) &&
            (path != "preprocess.suv" || own_changes[path] != false)) {
            throw UsageError(fmt::format(R"("{}" has no effect {})", path, where));
        }
    };
    if (!own["preprocess"]["range"].is_array()) {
        drop("preprocess.range_mode", R"(without a "preprocess.range"; remove it)");
    }
    if (first) {
        drop("preprocess.register", register_without_others);
    }
    if (!own["filter"].is_null() || !own["kinetic"].is_null()) {
        leave_to_source(own, own_changes);
    }
    if (is_derived(own)) {
        own["unit"] = own_changes.value("unit", Json());
        own["modality"] = own_changes.value("modality", "auto");
        if (own["unit"].is_null() && !own["kinetic"].is_null()) {
            own["unit"] = value_of(unit_of(kinetic_from(own["kinetic"]).map), nullptr);
        }
        for (const std::string step :
             {"suv", "bias_correction", "register", "interpolation", "round"}) {
            if (step != "round" || own_changes.value("preprocess.round", Json()) != true) {
                drop("preprocess." + step, "on a derived channel; set it for its sources");
            }
        }
    }
    if (!fields_from(own).method.channels.front().preprocess.normalize &&
        own["preprocess"]["clip_percentiles"].is_null()) {
        drop("preprocess.normalize_over", baseline_without_use);
    }
}

/// Likewise for the study's keys, where no channel has a use for one.
void require_some_use(const Json& resolved, const std::vector<habitat::Channel>& channels) {
    const Json& steps = resolved["preprocess"];
    if (steps["register"] != "none" &&
        std::ranges::all_of(resolved.value("channels", Json::object()), [](const Json& own) {
            return own["preprocess"]["register"] == "none";
        })) {
        throw UsageError(
            fmt::format(R"("preprocess.register" has no effect {})", register_without_others));
    }
    if (steps["normalize_over"] != "region" &&
        std::ranges::none_of(channels, [](const habitat::Channel& own) {
            return own.preprocess.takes_statistics();
        })) {
        throw UsageError(
            fmt::format(R"("preprocess.normalize_over" has no effect {})", baseline_without_use));
    }
}

}  // namespace

bool is_derived(const Json& keys) {
    return !derivations_in(keys).empty();
}

void drop_texture_keys(Json& resolved, const std::function<bool(const Key&)>& is_own) {
    for (const Key& key : config_keys()) {
        // Descriptors take the shift, with texture or without.
        if (key.path.starts_with("haralick.") && key.path != "haralick.energy_shift" &&
            std::exchange(resolved[pointer_to(key.path)], key.default_value) != key.default_value &&
            is_own(key)) {
            throw UsageError(fmt::format(
                R"("{}" has no effect without a texture feature; remove it, or add one to "features"{})",
                key.path,
                key.path.starts_with("haralick.levels")
                    ? R"(; descriptors take their bins from "descriptor_bin_width")"
                    : ""));
        }
    }
}

void read_channels(Config& config, const std::vector<std::string>& images) {
    Json& resolved = config.resolved;
    if (!resolved["formula"].is_null()) {
        throw UsageError(
            R"("formula" belongs to one channel, as in "channels": {"wash_in": {"formula": "(early - pre) / pre"}})");
    }
    if (!resolved["filter"].is_null()) {
        throw UsageError(
            R"("filter" belongs to one channel, as in "channels": {"edges": {"filter": {"type": "log", "sigma_mm": 2, "of": "ct"}}}; descriptors take "filters")");
    }
    if (!resolved["kinetic"].is_null()) {
        throw UsageError(
            R"("kinetic" belongs to one channel, as in "channels": {"wash_in": {"kinetic": {"of": "dce", "map": "wash_in"}}})");
    }
    Json changes = resolved.value("channels", Json::object());
    const std::vector<std::string> names =
        with_derived(images, changes, resolved.value("spellings", Json::object()));
    resolved.erase("channels");
    resolved.erase("spellings");
    std::vector<habitat::Channel> channels;
    config.corrections.clear();
    config.units.clear();
    const auto add = [&](const std::string& name, const Json& keys) {
        const Config own = fields_from(keys);
        habitat::validate(channels.emplace_back(own.method.channels.front()));
        channels.back().name = name;
        channels.back().described_filters =
            described_filters_from(keys["filters"], config.method.conventions);
        habitat::Preprocess& steps = channels.back().preprocess;
        steps.normalizes_first =
            config.method.as_pyradiomics() && steps.normalize && channels.size() <= images.size();
        config.units.push_back(own.units.front());
        if (channels.size() <= images.size()) {
            config.corrections.push_back(own.corrections.front());
        }
        if (channels.size() == 1) {
            config.method.resample_mm = own.method.resample_mm;
            config.method.seeks_common_grid = own.method.seeks_common_grid;
            config.method.mask_interpolation = own.method.mask_interpolation;
            config.method.alignment = own.method.alignment;
        }
    };
    const std::set<std::size_t> series = series_among(names, images.size(), changes);
    const CutKeys cuts(resolved["clustering"]["cuts"], names);
    Json first_textured;
    for (const std::string& name : names) {
        if (name.empty()) {
            const habitat::Cuts own_cuts = cuts.take(name, resolved, Json::object());
            add(name, resolved);
            channels.back().cuts = own_cuts;
            continue;
        }
        in_context("channels." + name, [&] {
            const Json own_changes = changes.value(io::lower_case(name), Json::object());
            Json own = resolve_channel(resolved, own_changes);
            // A series is there for its maps, and to show the anatomy.
            if (series.contains(channels.size()) && !own_changes.contains("features")) {
                own["features"] = Json::array();
            }
            drop_idle_steps(own, own_changes, channels.empty());
            const habitat::Cuts own_cuts = cuts.take(name, own, own_changes);
            add(name, own);
            channels.back().cuts = own_cuts;
            if (!own["kinetic"].is_null()) {
                channels.back().derivation = {
                    .sources = {source_of(own, "kinetic", names, images.size())},
                    .compute = {},
                    .kinetic = kinetic_from(own["kinetic"])};
            }
            if (!own["formula"].is_null()) {
                channels.back().derivation = derivation_from(own["formula"], names);
            }
            if (!has_texture(channels.back())) {
                drop_texture_keys(own,
                                  [&](const Key& key) { return own_changes.contains(key.path); });
                channels.back().texture = {.energy_shift = channels.back().texture.energy_shift};
            } else {
                require_shared(own, resolved, {"haralick.keep_directions"});
                first_textured = first_textured.is_null() ? own : first_textured;
                if (resolved["haralick"]["keep_directions"]) {
                    require_shared(
                        own, first_textured,
                        {"haralick.dimensions", "haralick.plane", "haralick.directions"});
                }
            }
            if (Json filter = own["filter"]; !filter.is_null()) {
                const std::size_t source = source_of(own, "filter", names, images.size());
                filter.erase("of");
                derive_by_filter(channels.back(), source,
                                 in_context("filter", [&] { return filter_from(filter); }));
            }
            resolved["channels"][name] = own;
            require_shared(
                own, resolved["channels"][names.front()],
                {"preprocess.resample_mm", "preprocess.mask_interpolation", "preprocess.align"});
        });
        resolved["channel_order"].push_back(name);
        changes.erase(io::lower_case(name));
    }
    if (!changes.empty()) {
        throw UsageError(fmt::format(
            R"("channels" names {}, but the cases have the channels [{}]; correct the name, give the cases "images", or give it a "formula", "filter" or "kinetic")",
            brief(changes.begin().key()), fmt::join(names, ", ")));
    }
    require_some_use(resolved, channels);
    require_former_keys_used(resolved, channels);
    config.method.channels = std::move(channels);
}

}  // namespace chasm::pipeline
