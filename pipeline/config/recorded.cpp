#include "pipeline/config/recorded.hpp"

#include "pipeline/config/keys.hpp"

namespace chasm::pipeline {
namespace {

/// Calls `visit(key, pointer)` for each key that the stage depends on, and again for each channel.
template <class Visit>
void for_each_setting(const Json& settings, Stage stage, const Visit& visit) {
    const auto channels = settings.value("channel_order", std::vector<std::string>{});
    const bool has_map =
        settings.value("/clustering/method"_json_pointer, "som_ward") == "som_ward";
    for (const Key& key : config_keys()) {
        const bool trains =
            stage == Stage::som && !has_map &&
            (key.path == "clustering.habitats" || key.path == "clustering.restarts");
        if (!key.affects || (*key.affects > stage && !trains)) {
            continue;
        }
        visit(key, pointer_to(key.path));
        if (is_channel_key(key.path)) {
            for (const std::string& channel : channels) {
                visit(key, Json::json_pointer("/channels") / channel / pointer_to(key.path));
            }
        }
    }
}

}  // namespace

Json recorded_keys(const Json& resolved, Stage stage) {
    Json recorded = Json::object();
    if (resolved.contains("channel_order")) {
        recorded["channel_order"] = resolved["channel_order"];
        // Else a name of digits would make a list of it.
        recorded["channels"] = Json::object();
    }
    for_each_setting(resolved, stage, [&](const Key& key, const Json::json_pointer& pointer) {
        // A channel that keeps the default against the others must say so.
        if (resolved.contains(pointer) &&
            (key.recorded == Recorded::always || resolved[pointer] != key.unrecorded_value() ||
             resolved[pointer_to(key.path)] != key.unrecorded_value())) {
            recorded[pointer] = resolved[pointer];
        }
    });
    return recorded;
}

Json with_unrecorded_defaults(Json recorded, Stage stage) {
    for_each_setting(recorded, stage, [&](const Key& key, const Json::json_pointer& pointer) {
        if (!recorded.contains(pointer)) {
            recorded[pointer] = key.unrecorded_value();
        }
    });
    return recorded;
}

}  // namespace chasm::pipeline
