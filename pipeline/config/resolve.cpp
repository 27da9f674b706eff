#include "pipeline/config/resolve.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/error.hpp"
#include "core/problems.hpp"
#include "io/text.hpp"
#include "pipeline/config/keys.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/config/schema.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

/// The first key inside a section, or null if `path` is no section.
const Key* first_key_in(const std::string& path) {
    const auto found = std::ranges::find_if(
        config_keys(), [&](const Key& key) { return key.path.starts_with(path + "."); });
    return found == config_keys().end() ? nullptr : &*found;
}

/// The remedy for an unknown key of a config, or of one of its channels.
std::string advice_for(const std::string& path, bool in_channel) {
    std::string section = path.substr(0, path.rfind('.') + 1);
    while (!section.empty() && first_key_in(section.substr(0, section.size() - 1)) == nullptr) {
        section.erase(section.size() < 2 ? 0 : section.rfind('.', section.size() - 2) + 1);
    }
    const std::string name =
        path.substr(section.size(), path.find('.', section.size()) - section.size());
    std::set<std::string> known = section.empty() && !in_channel
                                      ? std::set<std::string>{"cases", "channels"}
                                      : std::set<std::string>{};
    std::string elsewhere;
    for (const Key& key : config_keys()) {
        if (in_channel && !is_channel_key(key.path)) {
            continue;
        }
        if (key.path.starts_with(section)) {
            known.insert(key.path.substr(section.size(),
                                         key.path.find('.', section.size()) - section.size()));
        }
        elsewhere =
            elsewhere.empty() && ("." + key.path).ends_with("." + path.substr(section.size()))
                ? key.path
                : elsewhere;
    }
    // In another section, such a word names another thing.
    constexpr std::array general{"method",   "mode",    "start", "end",   "decay",    "count",
                                 "distance", "weights", "init",  "range", "features", "repeats"};
    return !elsewhere.empty() && (section.empty() || std::ranges::count(general, name) == 0)
               ? fmt::format(R"(did you mean "{}"?)", elsewhere)
               : io::suggestion(name, std::vector(known.begin(), known.end()), section);
}

UsageError unknown_key(const std::string& path, bool in_channel = false) {
    return UsageError{
        fmt::format(R"(unknown key "{:.200}"; {})", path, advice_for(path, in_channel))};
}

/// Among many names, the one that is wrong is hard to spot.
void check_names(const Key& key, const Json& value) {
    std::set<std::string> known;
    const Json parts = key.type.flatten();
    for (const auto& [place, part] : parts.items()) {
        if (part.is_string() && place.find("/enum/") != std::string::npos) {
            known.insert(part.get<std::string>());
        }
    }
    for (const Json& item : value) {
        if (known.size() > 10 && item.is_string() && !known.contains(item.get<std::string>())) {
            throw UsageError(fmt::format(
                R"("{}" has the unknown name {}; {})", key.path, brief(item),
                io::suggestion(item.get<std::string>(), std::vector(known.begin(), known.end()))));
        }
    }
}

/// Notes an override of some channel's keys, under its dotted path. resolve_channel() checks it.
void keep_for_channel(const std::string& path, const Json& value, Json& resolved) {
    const std::size_t name_end = path.find('.', std::string("channels.").size());
    const std::string key = name_end == std::string::npos ? "" : path.substr(name_end + 1);
    const std::string section = key.substr(0, key.find('.'));
    // These are one value each, and no sections.
    const bool is_record = section == "filter" || section == "kinetic";
    if (value.is_object() && (key.empty() || !value.empty()) && !(is_record && key == section) &&
        key != "filters") {
        for (const auto& [name, inner] : value.items()) {
            keep_for_channel(fmt::format("{}.{}", path, name), inner, resolved);
        }
    } else if (name_end != std::string::npos) {
        const std::string name = path.substr(9, name_end - 9);
        Json& own = resolved["channels"][io::lower_case(name)];
        if (is_record && key != section && (own[section].is_object() || own[section].is_null())) {
            own[section][key.substr(section.size() + 1)] = value;
        } else {
            own[key] = value;
        }
        if (key == "formula" || is_record) {
            resolved["spellings"][io::lower_case(name)] = name;
        }
    } else {
        throw UsageError(fmt::format(
            R"("{:.200}" is {}; it must be an object, as in "channels": {{"pet": {{"haralick": {{"window": 5}}}}}})",
            path, brief(value)));
    }
}

void assign(const std::string& path, const Json& value, Json& resolved) {
    if (path == "cases") {
        resolved[path] = value;
    } else if (path == "channels" || path.starts_with("channels.")) {
        keep_for_channel(path, value, resolved);
    } else if (is_former_key(path, value)) {
        resolved["former"][path] = value;
    } else if (const Key* key = find_key(path)) {
        check_value(*key, value);
        resolved[pointer_to(path)] = value;
    } else if (constexpr std::string_view cuts = "clustering.cuts."; path.starts_with(cuts)) {
        Json all = resolved["clustering"]["cuts"];
        all = all.is_object() ? all : Json::object();
        all[path.substr(cuts.size())] = value;
        assign("clustering.cuts", all, resolved);
    } else if (path == "supervoxels" && value.is_null()) {
        assign(path, {{"count", nullptr}, {"size_mm", nullptr}, {"compactness", 1}}, resolved);
    } else if (const Key* example = first_key_in(path)) {
        if (!value.is_object()) {
            throw UsageError(
                fmt::format(R"("{}" is {}; it must be an object with keys such as "{}")", path,
                            brief(value), example->path.substr(path.size() + 1)));
        }
        Problems problems;
        for (const auto& entry : value.items()) {
            problems.attempt(
                [&] { assign(fmt::format("{}.{}", path, entry.key()), entry.value(), resolved); });
        }
        problems.throw_if_any<UsageError>();
    } else {
        throw unknown_key(path);
    }
}

bool holds(const Condition& condition, const Json& resolved) {
    return condition.key.empty() ||
           std::ranges::count(condition.values, resolved.at(pointer_to(condition.key))) > 0;
}

bool has_effect(const Key& key, const Json& resolved) {
    return holds(key.condition, resolved) && holds(key.also, resolved);
}

void check_effect(const Key& key, const Json& resolved) {
    if (key.condition.key.empty()) {
        return;
    }
    const Json& value = resolved.at(pointer_to(key.path));
    const Condition& condition = holds(key.also, resolved) ? key.condition : key.also;
    const Json& mode = resolved.at(pointer_to(condition.key));
    const bool applies = has_effect(key, resolved);
    if (!applies && value != key.default_value) {
        throw UsageError(fmt::format(
            R"("{}" has no effect while "{}" is {}; remove it, or set that key to {})", key.path,
            condition.key, brief(mode), schema::describe(schema::one_of(condition.values))));
    }
    if (applies && !schema::matches(key.type, value)) {
        throw UsageError(fmt::format(R"("{}" is needed while "{}" is {}; set it to {})", key.path,
                                     condition.key, brief(mode), schema::describe(key.type)));
    }
}

/// The defaults, with the values of the recipe that is named.
Json starting_keys(const Json& given, const std::vector<Override>& overrides) {
    Json resolved;
    const auto take_recipe = [&](const Json& name) {
        if (schema::matches(find_key("recipe")->type, name)) {
            resolved["recipe"] = name;
        }
    };
    take_recipe("classic");
    take_recipe(given.value("recipe", Json()));
    for (const Override& change : overrides) {
        take_recipe(change.path == "recipe" ? change.value : Json());
    }
    for (const Key& key : config_keys()) {
        if (key.path != "recipe") {
            resolved[pointer_to(key.path)] = starting_value(key, resolved);
        }
    }
    return resolved;
}

/// What the user's own keys leave no use for in the recipe goes back to its default.
void drop_idle_recipe_keys(Json& resolved) {
    for (const Key& key : config_keys()) {
        if (Json& value = resolved[pointer_to(key.path)];
            !has_effect(key, resolved) && value == starting_value(key, resolved)) {
            value = key.default_value;
        }
    }
}

}  // namespace

void check_value(const Key& key, const Json& value) {
    if (value != key.default_value && !schema::matches(key.type, value)) {
        check_names(key, value);
        throw UsageError(fmt::format("\"{}\" is {}; it must be {}", key.path, brief(value),
                                     schema::describe(key.type)));
    }
}

Override::Override(const std::string& assignment)
    : path(assignment.substr(0, assignment.find('='))) {
    if (path == assignment) {
        throw UsageError(fmt::format("--set {}: write KEY=VALUE, as in som.rows=30", assignment));
    }
    const std::string text = assignment.substr(path.size() + 1);
    const bool structured = text.find_first_of("[{\"") == 0;
    // A folder may be called 2024.
    const bool is_json = structured || (path != "output" && Json::accept(text));
    value = is_json ? in_context("--set " + path, [&] { return parse_json(text); }) : Json(text);
}

Json resolve(const Json& given, const std::vector<Override>& overrides) {
    if (!given.is_object()) {
        throw UsageError(
            R"(a config must be an object, as in {"cases": "cohort.csv", "output": "results"})");
    }
    Json resolved = starting_keys(given, overrides);
    Problems problems;
    for (const auto& entry : given.items()) {
        problems.attempt([&] {
            if (entry.key().find('.') != std::string::npos && find_key(entry.key()) != nullptr) {
                throw UsageError(
                    fmt::format(R"(write "{}" as nested objects, as in {{"som": {{"rows": 30}}}})",
                                entry.key()));
            }
            if (entry.key() != "$schema") {
                assign(entry.key(), entry.value(), resolved);
            }
        });
    }
    for (const Override& change : overrides) {
        problems.attempt(
            [&] { in_context("--set", [&] { assign(change.path, change.value, resolved); }); });
    }
    problems.throw_if_any<UsageError>();
    migrate_keys(resolved);
    drop_idle_recipe_keys(resolved);
    for (const Key& key : config_keys()) {
        problems.attempt([&] { check_effect(key, resolved); });
    }
    problems.throw_if_any<UsageError>();
    return resolved;
}

Json with_overrides(Json given, const std::vector<Override>& overrides) {
    for (const Override& change : overrides) {
        Json nested;
        nested[pointer_to(change.path)] = change.value;
        given.update(nested, true);
    }
    return given;
}

Json resolve_channel(const Json& resolved, const Json& changes) {
    // A key's condition may lie outside the channel's own keys.
    Json all;
    for (const Key& key : config_keys()) {
        all[pointer_to(key.path)] = resolved.at(pointer_to(key.path));
    }
    for (const auto& [path, value] : changes.items()) {
        if (!is_channel_key(path)) {
            if (find_key(path) == nullptr && first_key_in(path) == nullptr) {
                throw unknown_key(path, true);
            }
            throw UsageError(
                fmt::format(R"("{:.200}" is the same for all channels; only these can differ: {})",
                            path, fmt::join(channel_sections, ", ")));
        }
        assign(path, value, all);
    }
    Json own;
    for (const Key& key : config_keys()) {
        if (is_channel_key(key.path)) {
            // What the channel's own mode has no use for is not inherited.
            if (!has_effect(key, all) && !changes.contains(key.path)) {
                all[pointer_to(key.path)] = key.default_value;
            }
            check_effect(key, all);
            own[pointer_to(key.path)] = all[pointer_to(key.path)];
        }
    }
    return own;
}

void require_only(const std::vector<Override>& overrides, const std::vector<std::string>& allowed,
                  const std::string& where) {
    for (const Override& change : overrides) {
        const auto covers = [&](const std::string& key) {
            return change.path == key || change.path.starts_with(key + ".") ||
                   (key == "features" && is_former_key(change.path, change.value));
        };
        if (std::ranges::any_of(allowed, covers)) {
            continue;
        }
        if (!change.value.is_object()) {
            resolve(Json::object(),
                    find_key(change.path) == nullptr && !is_former_key(change.path, change.value)
                        ? std::vector{change}
                        : std::vector<Override>{});
            throw UsageError(
                fmt::format("--set: \"{}\" has no effect {}; remove it", change.path, where));
        }
        for (const auto& [name, inner] : change.value.items()) {
            require_only({{change.path + "." + name, inner}}, allowed, where);
        }
    }
}

}  // namespace chasm::pipeline
