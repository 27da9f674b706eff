#include "pipeline/study/apply.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/text.hpp"
#include "pipeline/artifacts/examine.hpp"
#include "pipeline/config/recipes.hpp"
#include "pipeline/config/recorded.hpp"

namespace chasm::pipeline {
namespace {

/// Units and names are in no artifact, so that changing them redoes nothing. Unless the user gives
/// them, they come from the record of the study that the model lies in.
void take_captions(const Json& wished, const Json& record, const Json& stored, Json& others) {
    const auto take = [&](const Json::json_pointer& place, const Json::json_pointer& wish,
                          bool inherits) {
        if (wished.contains(wish) && !wished[wish].is_null()) {
            others[place] = wished[wish];
        } else if (const auto earlier = "/config"_json_pointer / place;
                   inherits && record.contains(earlier) && !record[earlier].is_null()) {
            others[place] = record[earlier];
        }
    };
    const auto count = "/clustering/habitats"_json_pointer;
    take("/clustering/names"_json_pointer, "/clustering/names"_json_pointer,
         record.contains("/config"_json_pointer / count) &&
             record["config"][count] == stored.value(count, Json()));
    take("/unit"_json_pointer, "/unit"_json_pointer, true);
    for (const std::string& name : stored.value("channel_order", std::vector<std::string>{})) {
        others["channels"][name] = Json::object();
        take("/channels"_json_pointer / name / "unit",
             "/channels"_json_pointer / io::lower_case(name) / "unit", wished["unit"].is_null());
    }
}

/// No model fixes the descriptors, but new cases should get the columns that its study has.
void take_descriptors(const Json& given, const Json& record, Json& wished) {
    const Json study = record.is_object() ? record.value("config", Json::object()) : Json::object();
    if (!given.contains("rings_mm")) {
        wished["rings_mm"] = study.value("rings_mm", wished["rings_mm"]);
    }
    if (given.contains("descriptors") || study.value("descriptors", Json::array()).empty()) {
        return;
    }
    const std::string width = "descriptor_bin_width";
    for (const std::string key : {"descriptors", "region_features", width.c_str()}) {
        wished[key] = given.contains(key) ? wished[key] : study.value(key, wished[key]);
    }
    for (const std::string& name : study.value("channel_order", std::vector<std::string>{})) {
        if (const auto own = "/channels"_json_pointer / io::lower_case(name) / width;
            !wished.contains(own) && !given.contains(width)) {
            wished[own] = study.value("/channels"_json_pointer / name / width, Json());
        }
    }
}

}  // namespace

void require_no_other_wishes(const Json& given, const Json& wished, const Json& stored) {
    for (const Key& key : config_keys()) {
        const Json::json_pointer pointer = pointer_to(key.path);
        if (stored.contains(pointer) &&
            (given.contains(pointer) ||
             wished[pointer] != (key.path == "scaling.method" ? key.default_value
                                                              : starting_value(key, wished))) &&
            wished[pointer] != stored[pointer]) {
            throw UsageError(fmt::format(
                R"("{}" is {}, which contradicts the model: it was trained with {}; remove the key, or train a model with it)",
                key.path, brief(wished[pointer]),
                stored[pointer].is_null() ? "none" : brief(stored[pointer])));
        }
    }
    const Json channels = stored.value("channels", Json::object());
    const Json derived = wished.value("spellings", Json::object());
    const auto known = stored.value("channel_order", std::vector<std::string>{});
    for (const auto& [lower, name] : derived.items()) {
        if (std::ranges::count(known, lower, io::lower_case) == 0) {
            throw UsageError(fmt::format(
                "the model has no channel {}; remove its formula, or train a model with it",
                brief(name)));
        }
    }
    for (const auto& [name, own] : channels.items()) {
        const Json changes =
            wished.value("channels", Json::object()).value(io::lower_case(name), Json::object());
        for (const auto& [path, value] : changes.items()) {
            if (find_key(path) == nullptr || own.value(pointer_to(path), value) != value) {
                throw UsageError(fmt::format(
                    R"("channels.{}.{}" is {}, which contradicts the model: it was trained otherwise; remove the key, or train a model with it)",
                    name, path, brief(value)));
            }
        }
    }
}

void order_channels(Cohort& cohort, const std::vector<std::string>& names) {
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
}

Json model_settings(const std::filesystem::path& model) {
    if (const Kind kind = require_intact(model); kind != Kind::model) {
        throw Error(
            fmt::format("{} is a {}.h5; name a study's model.h5", model.string(), kind_name(kind)));
    }
    Json stored = ArtifactReader(model, Kind::model).provenance().settings;
    if (!stored.contains("haralick")) {
        throw Error(
            fmt::format("{} was trained on a table, not on images; name the model.h5 of chasm run",
                        model.string()));
    }
    return stored;
}

Config config_of_model(const Json& stored, const Json& wished, const Json& record,
                       const std::filesystem::path& folder) {
    Json others;
    for (const char* key :
         {"output", "backend", "threads", "device", "memory_mb", "region_features", "descriptors",
          "descriptor_bin_width", "rings_mm", "stability", "haralick.keep_directions", "label",
          "encoding", "accept", "report"}) {
        others[pointer_to(key)] = wished[pointer_to(key)];
    }
    others["stability"].erase("resample_cases");
    take_captions(wished, record, stored, others);
    for (const std::string& name : stored.value("channel_order", std::vector<std::string>{})) {
        const auto own = "/channels"_json_pointer / io::lower_case(name) / "descriptor_bin_width";
        if (wished.contains(own)) {
            others["channels"][name][own.back()] = wished[own];
        }
    }
    return recorded_config(stored, others, folder);
}

Config applying_config(const std::filesystem::path& model, const Json& given,
                       const std::vector<Override>& overrides,
                       const std::filesystem::path& folder) {
    Json wished = resolve(given, overrides);
    const Json stored = with_unrecorded_defaults(model_settings(model), Stage::cluster);
    require_no_other_wishes(with_overrides(given, overrides), wished, stored);
    const Json record = read_record(model.parent_path() / "run.json");
    take_descriptors(with_overrides(given, overrides), record, wished);
    Config config = config_of_model(stored, wished, record, folder);
    config.resolved["cases"] = wished.value("cases", Json());
    take_cohort(config, read_cases(config.resolved["cases"], folder, further_fields(wished)));
    order_channels(config.cohort, image_channels(stored));
    return config;
}

}  // namespace chasm::pipeline
