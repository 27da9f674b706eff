#include "pipeline/study/apply.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/config/recipes.hpp"

namespace chasm::pipeline {
namespace {

/// A model leaves open how a new case is brought to its unit, and to its grid unless it has set
/// one.
bool is_fixed(const Key& key, const Json& stored) {
    return key.affects && key.affects <= Stage::cluster && key.path != "preprocess.suv" &&
           (key.path != "preprocess.resample_mm" || stored.at(pointer_to(key.path)).is_array());
}

/// Training has settled these, so that the model has the value that "auto" stood for.
bool is_settled(const std::string& path, const Json& wished) {
    return wished == "auto" && (path == "haralick.plane" || path == "preprocess.normalize" ||
                                path == "preprocess.range" || path == "preprocess.resample_mm");
}

}  // namespace

void require_no_other_wishes(const Json& given, const Json& wished, const StoredModel& model) {
    const Json& stored = model.provenance.settings;
    // It may have been trained with changes to its recipe.
    const bool has_other_recipe =
        given.contains("recipe") && wished["recipe"] != model.captions.value("recipe", Json());
    for (const Key& key : config_keys()) {
        const Json::json_pointer pointer = pointer_to(key.path);
        const bool is_of_recipe =
            has_other_recipe && starting_value(key, wished) != starting_value(key, model.captions);
        const bool is_given =
            given.contains(pointer) && (key.path != "features" || !given[pointer].is_null());
        // A whole config spells out the baseline that "auto" has replaced.
        const bool is_auto =
            is_settled(key.path, wished[pointer]) || (key.path == "preprocess.normalize_over" &&
                                                      wished["preprocess"]["normalize"] == "auto");
        if (is_fixed(key, stored) && !is_auto &&
            (is_given || is_of_recipe || wished[pointer] != starting_value(key, wished)) &&
            wished[pointer] != stored.at(pointer)) {
            throw UsageError(fmt::format(
                R"("{}" is {}{}, which contradicts the model: it was trained with {}; remove the {}, or train a model with it)",
                key.path, brief(wished[pointer]), is_of_recipe && !is_given ? " in the recipe" : "",
                stored[pointer].is_null() ? "none" : brief(stored[pointer]),
                is_of_recipe && !is_given ? "recipe" : "key"));
        }
    }
    if (given.contains("/study/design"_json_pointer) && wished["study"]["design"] != "cohort") {
        throw UsageError(
            R"("study.design" is "per_case", but one model labels all these cases; remove the key, or use chasm run)");
    }
    const Json channels = stored.value("channels", Json::object());
    const Json derived = wished.value("spellings", Json::object());
    const auto known = stored.value("channel_order", std::vector<std::string>{});
    for (const auto& [lower, name] : derived.items()) {
        if (std::ranges::count(known, lower, io::lower_case) == 0) {
            throw UsageError(fmt::format(
                "the model has no channel {}; remove it, or train a model with it", brief(name)));
        }
    }
    for (const auto& [name, own] : channels.items()) {
        const Json changes =
            wished.value("channels", Json::object()).value(io::lower_case(name), Json::object());
        for (const auto& [path, value] : changes.items()) {
            if (const Key* key = find_key(path);
                key == nullptr || (is_fixed(*key, stored) && !is_settled(path, value) &&
                                   own.value(pointer_to(path), value) != value)) {
                throw UsageError(fmt::format(
                    R"("channels.{}.{}" is {}, which contradicts the model: it was trained otherwise; remove the key, or train a model with it)",
                    name, path, brief(value)));
            }
        }
    }
}

void take_new_cases(Config& config, Cohort cohort) {
    std::vector<std::string> names;
    std::ranges::transform(std::span(config.method.channels).first(config.method.image_count()),
                           std::back_inserter(names), &habitat::Channel::name);
    for (Case& subject : cohort.cases) {
        std::vector<Source> ordered;
        for (const std::string& name : names) {
            std::ranges::copy_if(subject.images, std::back_inserter(ordered),
                                 [&](const Source& source) {
                                     return io::lower_case(source.channel) == io::lower_case(name);
                                 });
        }
        if (ordered.size() != names.size() || subject.images.size() != names.size()) {
            throw UsageError(
                names.front().empty()
                    ? R"(the model was trained on one image a case; give each case "image")"
                    : fmt::format(
                          R"(the model was trained on the channels {}; give each case these as "images")",
                          fmt::join(names, ", ")));
        }
        subject.images = ordered;
    }
    take_cohort(config, std::move(cohort));
}

StoredModel open_model(const std::filesystem::path& file) {
    if (const Kind kind = require_intact(file); kind != Kind::model) {
        throw Error(
            fmt::format("{} is a {}.h5; name a study's model.h5", file.string(), kind_name(kind)));
    }
    StoredModel model = read_model(file);
    if (!model.provenance.settings.contains("haralick")) {
        throw Error(
            fmt::format("{} was trained on a table, not on images; name the model.h5 of chasm run",
                        file.string()));
    }
    return model;
}

Config config_of_model(StoredModel model, const Json& given, const Json& wished,
                       const std::filesystem::path& folder) {
    const Json& stored = model.provenance.settings;
    Json keys = stored;
    keys.update(model.captions, true);
    keys["study"]["design"] = "cohort";
    const Json changes = wished.value("channels", Json::object());
    for (const Key& key : config_keys()) {
        const Json::json_pointer place = pointer_to(key.path);
        if (is_fixed(key, stored) || key.path == "recipe" || key.path == "study.design") {
            continue;
        }
        // A null or "auto" that a whole config spells out wishes nothing.
        const bool is_wished =
            given.contains(place) &&
            (!key.affects || key.affects == Stage::label || wished[place] != key.default_value);
        if (is_wished || (!key.affects && wished[place] != starting_value(key, wished)) ||
            key.path == "output") {
            keys[place] = wished[place];
        }
        for (const std::string& name :
             is_channel_key(key.path) ? stored.value("channel_order", std::vector<std::string>{})
                                      : std::vector<std::string>{}) {
            const Json own = changes.value(io::lower_case(name), Json::object());
            if (own.contains(key.path) && (key.path != "modality" || own[key.path] != "auto")) {
                keys["channels"][name][place] = own[key.path];
            } else if (is_wished) {
                keys["channels"][name][place.parent_pointer()].erase(place.back());
            }
        }
    }
    // Bins of their own and filters go with the descriptors that take them.
    for (const char* key : {"descriptor_bin_width", "filters"}) {
        if (given.contains("descriptors") && wished["descriptors"].empty() &&
            wished["filters"].empty() && keys.value(key, Json()) != "auto") {
            keys.erase(key);
            for (const std::string& name :
                 stored.value("channel_order", std::vector<std::string>{})) {
                keys["channels"][name].erase(key);
            }
        }
    }
    Config config = recorded_config(keys, folder);
    for (habitat::Channel& channel : config.method.channels) {
        // No wish may change the region that the model is for.
        channel.modality =
            channel.preprocess.drops_foreign_tissue ? habitat::Modality::ct : channel.modality;
    }
    model.settings = config.method;
    config.method = settings_for_new_cases(model);
    config.model = std::make_shared<const StoredModel>(std::move(model));
    return config;
}

Config applying_config(const std::filesystem::path& model, const Json& given,
                       const std::vector<Override>& overrides,
                       const std::filesystem::path& folder) {
    const Json wished = resolve(given, overrides);
    StoredModel stored = open_model(model);
    require_no_other_wishes(with_overrides(given, overrides), wished, stored);
    Config config =
        config_of_model(std::move(stored), with_overrides(given, overrides), wished, folder);
    config.model_file = model;
    config.resolved["cases"] = wished.value("cases", Json());
    take_new_cases(config, read_cases(config.resolved["cases"], folder, further_fields(wished)));
    return config;
}

}  // namespace chasm::pipeline
