#include "pipeline/study/region_features.hpp"

#include <fmt/format.h>

#include "habitat/features.hpp"

namespace chasm::pipeline {

RegionFeatures::RegionFeatures(const std::vector<Override>& overrides, const std::string& where) {
    // The config's distance would have to fit a window, which a region does not have.
    std::vector<Override> at_one = overrides;
    at_one.emplace_back("haralick.distance", 1);
    config_ = tool_config(
        at_one,
        {"features", "preprocess", "haralick.dimensions", "haralick.distance", "haralick.plane",
         "haralick.directions", "haralick.symmetric", "haralick.levels", "haralick.features"},
        where);
    const Json distance = resolve({{"output", "."}}, overrides)["haralick"]["distance"];
    if (distance.size() > 1) {
        throw UsageError(
            fmt::format(R"(there is one "haralick.distance" {}; run it for each)", where));
    }
    distance_ = distance.front();
    for (const habitat::Column& column : habitat::columns_of(config_.method)) {
        const std::optional<haralick::Feature> feature =
            haralick::find_feature(column.facts().name);
        if (!feature || static_cast<int>(*feature) >= haralick::feature_count) {
            throw UsageError(
                fmt::format("{} exists only as a map; remove it from the features", column.name));
        }
        wanted_.push_back(*feature);
    }
}

void RegionFeatures::open(CaseImages&& images, const habitat::Context& context) {
    levels_ = {};
    habitat::PreparedCase prepared = prepare_case(std::move(images), config_, context);
    levels_ = level_channel(prepared, 0, config_.method, {}, context);
    settings_ = config_.method.channels.front().texture.region_on(prepared.grid);
    settings_.distance = distance_;
}

std::vector<std::pair<std::string, double>> RegionFeatures::values(
    haralick::Aggregation aggregation, const habitat::Context& context) const {
    context.check();
    const auto all =
        haralick::region_features(levels_, settings_, aggregation, context.execution,
                                  {context.least_room() / 2, context.progress("features")});
    std::vector<std::pair<std::string, double>> named;
    named.reserve(wanted_.size());
    for (const haralick::Feature feature : wanted_) {
        named.emplace_back(feature_name(feature), all.at(static_cast<int>(feature)));
    }
    return named;
}

}  // namespace chasm::pipeline
