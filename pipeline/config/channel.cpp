#include "pipeline/config/channel.hpp"

#include "pipeline/config/values.hpp"

namespace chasm::pipeline {
namespace {

habitat::Texture texture_from(const Values& values) {
    habitat::Texture texture{
        .windows = values.one_or_more("haralick.window"),
        .distances = values.one_or_more("haralick.distance"),
        .shape = values["haralick.dimensions"] == 3
                     ? windowing::WindowShape::cube
                     : values.choice_or_word<windowing::WindowShape>("haralick.plane"),
        .symmetric = values["haralick.symmetric"],
        .padding = values.choice<windowing::Padding>("haralick.padding"),
        .masked = values["haralick.masked"],
        .levels = {values.choice<windowing::LevelMode>("haralick.levels.mode"),
                   values.number<double>("haralick.levels.width").value_or(0),
                   values.number<double>("haralick.levels.origin").value_or(0),
                   values["haralick.levels.origin"] == "region",
                   values.number<int>("haralick.levels.count").value_or(0)},
        .names_scale = values["haralick.window"].is_array() ||
                       values["haralick.window_mm"].is_array() ||
                       values["haralick.distance"].is_array(),
        .merged = values["haralick.aggregation"] == "merged",
        .energy_shift = values["haralick.energy_shift"],
        .fence = values.number<double>("haralick.levels.fence")};
    for (const Json& millimetres : values["haralick.window_mm"]) {
        texture.windows_mm.push_back(millimetres);
    }
    for (const Json& distance : values["haralick.offsets"]) {
        texture.offsets.push_back(distance);
    }
    for (const Json& direction : values["haralick.directions"]) {
        if (direction.is_number()) {
            texture.angles.push_back(direction);
        } else if (direction.is_array()) {
            texture.steps.push_back({direction[0], direction[1], direction[2]});
        }
    }
    return texture;
}

habitat::Preprocess preprocess_from(const Values& values) {
    const Json& round = values["preprocess.round"];
    const Json& clip = values["preprocess.clip_percentiles"];
    return {values.choice<filters::Interpolation>("preprocess.interpolation"),
            round.is_boolean() ? std::optional(round.get<bool>()) : std::nullopt,
            {values.item("preprocess.range", 0).value_or(-INFINITY),
             values.item("preprocess.range", 1).value_or(INFINITY)},
            values.number<double>("preprocess.outlier_sigma"),
            values["preprocess.normalize"] != "none",
            round == "truncate",
            values.choice<habitat::Baseline>("preprocess.normalize_over"),
            values["preprocess.normalize"] == "mean",
            clip.is_null() ? std::nullopt : std::optional(clip.get<std::array<double, 2>>())};
}

}  // namespace

std::vector<std::string> one_or_more_names(const Json& value) {
    return value.is_array() ? value.get<std::vector<std::string>>()
                            : std::vector{value.get<std::string>()};
}

habitat::Channel channel_from(std::string name, const Json& resolved, const Json& extra_features) {
    const Values values{resolved};
    const bool listed = !values["features"].is_null();
    habitat::Channel channel{std::move(name),
                             one_or_more_names(values[listed ? "features" : "haralick.features"]),
                             preprocess_from(values),
                             texture_from(values),
                             values["weight"],
                             values["scaling.center_cases"],
                             values.number<double>("descriptor_bin_width")};
    if (!listed) {
        std::ranges::copy(one_or_more_names(extra_features), std::back_inserter(channel.features));
    }
    habitat::validate(channel);
    return channel;
}

}  // namespace chasm::pipeline
