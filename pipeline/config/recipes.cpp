#include "pipeline/config/recipes.hpp"

namespace chasm::pipeline {
namespace {

/// A released recipe never changes. habitat::coherent() is the library's twin of `coherent`.
const Json& recipes() {
    static const Json all = Json::parse(R"({
      "classic": {},
      "coherent": {
        "features": ["pair"],
        "haralick.window": 5,
        "haralick.masked": true,
        "study.balance": "cases",
        "scaling.method": "coherence",
        "scaling.center_cases": true,
        "som.max_samples": 100000,
        "clustering.habitats": 3,
        "clustering.restarts": 50,
        "clustering.assign": "centroid",
        "stability.noise": "auto"
      },
      "paper": {
        "study.design": "per_case",
        "scaling.method": "none",
        "som.init": "random",
        "clustering.habitats": 3,
        "clustering.weights": "none",
        "clustering.refine": false
      }
    })");
    return all;
}

}  // namespace

std::vector<std::string> recipe_names() {
    std::vector<std::string> names;
    for (const auto& entry : recipes().items()) {
        names.push_back(entry.key());
    }
    return names;
}

const Json& starting_value(const Key& key, const Json& resolved) {
    const Json& recipe = recipes().at(resolved.value("recipe", "classic"));
    return recipe.contains(key.path) ? recipe[key.path] : key.default_value;
}

}  // namespace chasm::pipeline
