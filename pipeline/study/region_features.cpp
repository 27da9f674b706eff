#include "pipeline/study/region_features.hpp"

#include <fmt/format.h>

#include "habitat/features.hpp"
#include "habitat/filtered.hpp"
#include "io/text.hpp"
#include "pipeline/config/fields.hpp"
#include "pipeline/migration.hpp"

namespace chasm::pipeline {
namespace {

std::vector<habitat::RegionFeature> features_listed(const Json& given) {
    const auto is_name = [](const Json& item) { return item.is_string(); };
    if (given.empty() || given.is_object() || !std::all_of(given.begin(), given.end(), is_name)) {
        throw UsageError(fmt::format(
            R"("features" is {}; it must be a name or a list of them, such as ["glrlm", "shape"])",
            brief(given)));
    }
    std::vector<std::string> names;
    take_value(given, names);
    static const std::vector<std::string> choices = habitat::region_feature_choices();
    for (const std::string& name : names) {
        if (std::ranges::count(choices, name) > 0) {
            continue;
        }
        if (std::ranges::count(habitat::feature_choices(), name) > 0) {
            throw UsageError(
                fmt::format("{} exists only as a map; remove it from the features",
                            habitat::feature_names({.channels = {{.features = {name}}}}).front()));
        }
        throw UsageError(fmt::format(R"("features" has the unknown name {}; {})", brief(name),
                                     io::suggestion(name, choices)));
    }
    return habitat::region_features_named(names);
}

}  // namespace

RegionFeatures::RegionFeatures(const std::vector<Override>& overrides, const std::string& where,
                               const std::string& usual_set) {
    const Json wished = with_overrides(Json::object(), overrides);
    Json listed = wished.value("features", Json());
    listed = listed.is_null() ? former_features(wished) : listed;
    wanted_ = features_listed(listed.is_null() ? Json(usual_set) : listed);
    const bool takes_levels = std::ranges::any_of(wanted_, &habitat::RegionFeature::takes_levels);

    // The config is that of a map with the same needs, which regions' own features have not.
    std::vector<Override> of_map = overrides;
    std::erase_if(of_map, [](const Override& own) { return own.path == "features"; });
    Json stand_ins = Json::array({takes_levels ? "contrast" : "firstorder_mean"});
    for (const auto& [group, name] : {std::pair{texture::Group::runs, "glrlm_run_entropy"},
                                      {texture::Group::values, "firstorder_energy"}}) {
        if (std::ranges::any_of(
                wanted_, [own = group](const auto& feature) { return feature.is_of(own); })) {
            stand_ins.push_back(name);
        }
    }
    if (listed != former_features(wished) || listed.is_null()) {
        of_map.emplace_back("features", stand_ins);
    }
    // Its distance would have to fit a window, which a region does not have.
    const Json distance = resolve({{"output", "."}}, of_map)["haralick"]["distance"];
    if (distance.size() > 1) {
        throw UsageError(
            fmt::format(R"(there is one "haralick.distance" {}; run it for each)", where));
    }
    distance_ = distance.front();
    if (distance_ > 1 &&
        std::ranges::count(wanted_, nullptr, &habitat::RegionFeature::declaration) == 0) {
        throw UsageError(
            fmt::format(R"("haralick.distance" has no effect {})", distance_without_pairs));
    }
    if (wished.value("/haralick/offsets"_json_pointer, Json()).is_null()) {
        of_map.emplace_back("haralick.distance", 1);
    }
    config_ = tool_config(
        of_map,
        {"accept", "label", "features", "filters", "preprocess", "haralick.dimensions",
         "haralick.distance", "haralick.plane", "haralick.directions", "haralick.symmetric",
         "haralick.levels", "haralick.offsets", "haralick.energy_shift"},
        where);
    if (!config_.method.channels.front().described_filters.empty() &&
        std::ranges::all_of(wanted_,
                            [](const auto& own) { return own.is_of(texture::Group::shape); })) {
        throw UsageError(
            R"("filters" has no effect while all "features" are of the shape; remove it, or list others)");
    }
    // The last bits of a spline depend on its box.
    config_.method.surroundings = config_.method.resample_mm.has_value();
    config_.method.channels.front().texture.masked = !config_.method.surroundings;
}

void RegionFeatures::open(CaseImages&& images, const habitat::Context& context) {
    levels_ = {};
    case_ = {};
    case_ = habitat::prepare(owning(std::move(images)), config_.method, context);
    filtered_.clear();
    if (const std::vector<habitat::DescribedImage> all = described_images(config_.method);
        all.size() > 1) {
        region_ = case_.mosaic.unpacked(case_.region);
        const Box box = bounding_box(region_);
        region_ = region_.cropped(box);
        context.require_memory(8 * std::ssize(all) * voxel_count(box.size),
                               "keeping the filtered images", "ask for fewer filters");
        for (const habitat::DescribedImage& image : std::span(all).subspan(1)) {
            filtered_.push_back(described_values(case_, image, box, config_.method, context));
        }
    }
    case_.unpack();
    levels_ = level_channel(case_, 0, config_.method, {}, context);
    settings_ = config_.method.channels.front().texture.region_on(case_.grid);
    settings_.distance = distance_;
    warn_about_levels(levels_, settings_.plane, wanted_, case_.channels.front().name,
                      "haralick.levels", context);
    if (std::ranges::none_of(wanted_,
                             [](const auto& own) { return own.is_of(texture::Group::values); })) {
        case_.channels.front().values = {};
    }
}

std::vector<RegionFeatures::Value> RegionFeatures::values(
    std::size_t image, std::span<const habitat::RegionFeature> features,
    haralick::Aggregation aggregation, const habitat::Context& context) const {
    const habitat::Channel& channel = config_.method.channels.front();
    std::vector<Value> found;
    std::vector<habitat::RegionFeature> some;
    for (const habitat::RegionFeature& feature : features) {
        if (image == 0 || !feature.is_of(texture::Group::shape)) {
            found.push_back({&feature,
                             image == 0 ? feature.name
                                        : channel.described_filters[image - 1].name + "__" +
                                              feature.full_name(),
                             NAN});
            some.push_back(feature);
        }
    }
    const windowing::LevelImage own =
        image == 0 ? windowing::LevelImage{}
                   : assign_levels(filtered_[image - 1], region_,
                                   channel.described_filters[image - 1].bins, {});
    const windowing::LevelImage& levels = image == 0 ? levels_ : own;
    const std::vector<double> values = measure_region(
        {levels.region, levels, image == 0 ? case_.channels.front().values : filtered_[image - 1],
         levels.start, voxel_volume(case_.grid), channel.texture.energy_shift},
        case_.outline.values().empty() ? case_.region : case_.outline, case_.grid.spacing, some,
        settings_, aggregation, context);
    for (std::size_t at = 0; at < values.size(); ++at) {
        found[at].value = some[at].needs_spacing() && !case_.has_spacing ? NAN : values[at];
    }
    return found;
}

}  // namespace chasm::pipeline
