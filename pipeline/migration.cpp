#include "pipeline/migration.hpp"

#include <fmt/format.h>

#include "habitat/features.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/record.hpp"
#include "pipeline/shareable.hpp"

namespace chasm::pipeline {
namespace {

/// Format 1 left these out while they had these values.
const Json& unrecorded_keys() {
    static const Json keys = Json::parse(R"({
      "features": null, "formula": null, "weight": 1, "modality": "auto", "unit": null, "descriptors": [],
      "descriptor_bin_width": null, "rings_mm": [], "study.balance": "voxels",
      "haralick.aggregation": "averaged", "haralick.window_mm": null, "haralick.offsets": null,
      "haralick.energy_shift": 0, "haralick.levels.fence": null, "preprocess.align": "centre",
      "preprocess.suv": false, "preprocess.bias_correction": false, "preprocess.register": "none",
      "preprocess.normalize_over": "region", "preprocess.clip_percentiles": null,
      "scaling.center_cases": false, "scaling.fence": null, "supervoxels.count": null,
      "supervoxels.size_mm": null, "supervoxels.compactness": 1, "clustering.method": "som_ward",
      "clustering.assign": "unit", "som.sampling": "all", "clustering.names": null,
      "filter": null, "filters": [], "preprocess.range_mode": "absolute", "conventions": "ibsi",
      "pyradiomics.pad_distance": null, "pyradiomics.normalize_scale": 1,
      "pyradiomics.remove_outliers": null, "pyradiomics.resegment_shape": false,
      "kinetic": null, "clustering.cuts": null
    })");
    return keys;
}

/// "haralick.features", and then "extra_features".
Json joined_features(const Json& texture, const Json& extra) {
    Json names = Json::array();
    for (const auto& [path, own] :
         {std::pair{"haralick.features", texture}, {"extra_features", extra}}) {
        Key former = *find_key("features");
        former.path = path;
        check_value(former, own);
        std::ranges::copy(own, std::back_inserter(names));
    }
    return names;
}

/// The recipe that leaves the fewest of these settings changed.
std::string nearest_recipe(const Json& settings) {
    std::vector<std::string> names = recipe_names();
    std::erase(names, "thresholds");
    return std::ranges::min(names, {}, [&](const std::string& name) {
        return std::ranges::count_if(config_keys(), [&](const Key& key) {
            const Json::json_pointer place = pointer_to(key.path);
            return settings.contains(place) &&
                   settings[place] != starting_value(key, {{"recipe", name}});
        });
    });
}

}  // namespace

bool is_former_key(const std::string& path, const Json& value) {
    return path == "haralick.features" || path == "extra_features" ||
           (path == "features" && value.is_null());
}

Json former_features(const Json& given) {
    const auto place = "/haralick/features"_json_pointer;
    return given.contains(place) ? given[place] : Json();
}

void migrate_keys(Json& resolved) {
    const Json former = resolved.value("former", Json::object());
    resolved.erase("former");
    const Key& key = *find_key("features");
    const Json texture = former.value("haralick.features", Json("chasm"));
    const Json extra = former.value("extra_features", Json::array());
    if (!extra.empty()) {
        resolved["extra_features"] = extra;
    }
    Json& features = resolved["features"];
    if (features == key.default_value || (features == starting_value(key, resolved) &&
                                          (texture != "chasm" || former.contains("features")))) {
        features = joined_features(texture, extra);
    } else if (texture != "chasm" || !extra.empty()) {
        throw UsageError(
            fmt::format(R"("{}" has no effect while "features" is {}; list all features there)",
                        extra.empty() ? "haralick.features" : "extra_features", brief(features)));
    }
    Json none;
    for (Json& own : resolved.contains("channels") ? resolved["channels"] : none) {
        if (own.value("features", Json()).is_null() &&
            (own.contains("features") || own.contains("haralick.features"))) {
            own["features"] = joined_features(own.value("haralick.features", texture), extra);
        } else if (own.value("haralick.features", texture) != texture &&
                   own["haralick.features"] != "chasm") {
            throw UsageError(
                R"(a channel's "haralick.features" has no effect beside its "features"; list all features there)");
        }
        own.erase("haralick.features");
    }
}

void require_former_keys_used(Json& resolved, const std::vector<habitat::Channel>& channels) {
    for (const std::string& name : resolved.value("extra_features", std::vector<std::string>{})) {
        if (std::ranges::none_of(channels, [&](const habitat::Channel& own) {
                return std::ranges::count(own.features, name) > 0;
            })) {
            throw UsageError(
                R"("extra_features" has no effect while each channel has its own "features"; list them there)");
        }
    }
    resolved.erase("extra_features");
}

Json migrated_settings(Json settings, Stage stage) {
    // A table's map has no keys of images.
    if (!settings.contains("haralick")) {
        return settings;
    }
    const Json extra = settings.value("extra_features", Json::array());
    settings.erase("extra_features");
    const auto migrate = [&](Json& keys, bool is_channel) {
        for (const auto& [path, value] : unrecorded_keys().items()) {
            if (find_key(path)->affects <= stage && (!is_channel || is_channel_key(path)) &&
                !keys.contains(pointer_to(path))) {
                keys[pointer_to(path)] = value;
            }
        }
        if (keys["features"].is_null()) {
            keys["features"] = joined_features(keys["haralick"]["features"], extra);
        }
        keys["haralick"].erase("features");
        // "auto" has since come to mean the patient's axial plane.
        habitat::Channel channel;
        take_value(keys["features"], channel.features);
        if (keys["haralick"]["plane"] == "auto" && keys["haralick"]["dimensions"] == 2 &&
            has_texture(channel)) {
            keys["haralick"]["plane"] = "file";
        }
    };
    migrate(settings, false);
    for (const std::string& name : settings.value("channel_order", std::vector<std::string>{})) {
        migrate(settings["channels"][name], true);
    }
    return settings;
}

Json migrated_captions(const Json& settings, const std::filesystem::path& model) {
    const Json record = std::filesystem::is_regular_file(model)
                            ? read_record(model.parent_path() / "run.json")
                            : Json();
    Json captions{{"recipe", nearest_recipe(settings)}};
    if (!record.contains("chasm_format") && record.contains("config")) {
        const Json study = migrated_settings(record["config"], Stage::report);
        const auto count = "/clustering/habitats"_json_pointer;
        if (study.value(count, Json()) == settings.value(count, Json()) &&
            study.value("channel_order", Json()) == settings.value("channel_order", Json())) {
            captions.update(captions_of(recorded_config(study)));
        }
    }
    return captions;
}

void migrate_status(Json& status) {
    Json none;
    for (Json& file : status.contains("inputs") ? status["inputs"] : none) {
        if (file.contains("path") && file["path"].is_string()) {
            file["place"] = place_of(file["path"].get<std::string>());
        }
    }
    if (const auto units = "/remembered/units"_json_pointer; status.contains(units)) {
        for (const Json& unit : Json(status[units])) {
            status["remembered"]["channels"].push_back({{"unit", unit}});
        }
    }
}

void migrate_record(Json& record) {
    record["config"] = migrated_settings(record.at("config"), Stage::report);
    record["config"].erase("cases");
    // It stored messages whole. Of those about a file, only its role is taken.
    for (Json& status : record.at("cases")) {
        migrate_status(status);
        for (Json& warning : status["warnings"]) {
            const std::string text = warning;
            warning = shareable(text, {});
            for (const auto& [role, file] : status["inputs"].items()) {
                if (text.starts_with(file.value("path", "") + ": ")) {
                    warning = role + ": run.json has a warning about it";
                }
            }
        }
        if (status.contains("error")) {
            status["error"] = "run.json has the cause";
        }
    }
    for (Json& warning : record.at("warnings")) {
        warning = shareable(warning, {});
    }
}

}  // namespace chasm::pipeline
