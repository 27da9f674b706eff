#include "haralick/features.hpp"

#include "haralick/table.hpp"

namespace chasm::haralick {
namespace {

std::vector<Feature> features_up_to(Set last) {
    std::vector<Feature> features;
    for (const Declaration& row : declarations) {
        if (row.set <= last) {
            features.push_back(row.feature);
        }
    }
    return features;
}

}  // namespace

Feature canonical(Feature feature) {
    return declaration_of(feature).same_as.value_or(feature);
}

std::string_view feature_name(Feature feature) {
    return declaration_of(feature).name;
}

std::optional<Feature> find_feature(std::string_view name) {
    const auto* row = std::ranges::find(declarations, name, &Declaration::name);
    return row == declarations.end() ? std::nullopt : std::optional(row->feature);
}

std::vector<Feature> chasm_features() {
    return features_up_to(Set::chasm);
}

std::vector<Feature> ibsi_features() {
    return features_up_to(Set::ibsi);
}

std::vector<Feature> all_features() {
    return features_up_to(Set::none);
}

}  // namespace chasm::haralick
