#include "pipeline/config/recipes.hpp"

namespace chasm::pipeline {
namespace {

/// Those of k-means. The fences keep a few voxels of bone or air from taking the bins or a habitat.
Json with_published_designs(Json all) {
    all["intensity_entropy"] = Json::parse(R"({
      "features": ["intensity", "firstorder_entropy"],
      "haralick.window": 5,
      "haralick.levels.mode": "bin_count",
      "haralick.levels.count": 32,
      "haralick.levels.fence": 3,
      "scaling.method": "zscore",
      "scaling.fence": 3,
      "clustering.method": "kmeans",
      "clustering.habitats": 3,
      "clustering.restarts": 10,
      "stability.noise": "auto"
    })");
    all["two_step"] = all["voxel_radiomics"] = all["intensity_entropy"];
    all["two_step"]["supervoxels.count"] = 50;
    all["voxel_radiomics"].update(Json::parse(R"({
      "features": [
        "firstorder_entropy", "firstorder_mean_absolute_deviation", "firstorder_median",
        "difference_average", "difference_entropy", "difference_variance", "angular_second_moment",
        "joint_entropy", "inverse_variance", "sum_entropy", "information_correlation_1",
        "information_correlation_2",
        "glrlm_run_entropy", "glrlm_run_variance", "glrlm_long_run_emphasis",
        "glszm_size_zone_non_uniformity_normalized", "glszm_small_area_high_gray_level_emphasis",
        "ngtdm_contrast", "ngtdm_strength"],
      "haralick.window": 3,
      "haralick.dimensions": 3,
      "haralick.masked": true,
      "haralick.levels.count": 16
    })"));
    return all;
}

/// The keys in which a recipe of the library differs from the defaults.
Json recipe_of(const habitat::Settings& method) {
    Config config;
    config.method = method;
    config.method.supervoxels.emplace();
    Json recipe{{"stability.noise", "auto"}};
    for (const Key& key : config_keys()) {
        if (const Json value = key.field.get(config); value != key.default_value) {
            recipe[key.path] = value;
        }
    }
    return recipe;
}

Json with_thresholds(Json all) {
    all["thresholds"] = recipe_of(habitat::thresholds_recipe());
    all["thresholds"].update({{"clustering.cuts", "otsu"}, {"preprocess.resample_mm", nullptr}});
    return all;
}

/// A released recipe never changes.
const Json& recipes() {
    static const Json all = with_thresholds(with_published_designs(
        {{"classic", Json::object()},
         {"plain", {{"som.sampling", "growing"}, {"clustering.restarts", 50}}},
         {"adaptive", recipe_of(habitat::adaptive_recipe())},
         {"coherent", recipe_of(habitat::coherent())},
         {"paper", Json::parse(R"({
      "study.design": "per_case",
      "scaling.method": "none",
      "som.init": "random",
      "clustering.habitats": 3,
      "clustering.weights": "none",
      "clustering.refine": false
    })")}}));
    return all;
}

}  // namespace

std::vector<std::string> recipe_names() {
    return {"adaptive", "classic",    "coherent", "intensity_entropy", "paper",
            "plain",    "thresholds", "two_step", "voxel_radiomics"};
}

const Json& starting_value(const Key& key, const Json& resolved) {
    const Json& recipe = recipes().at(resolved.value("recipe", "classic"));
    return recipe.contains(key.path) ? recipe[key.path] : key.default_value;
}

}  // namespace chasm::pipeline
