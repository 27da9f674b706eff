#pragma once

// What configs and artifacts call the values of enums.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "habitat/settings.hpp"

namespace chasm::pipeline {

enum class Design : std::uint8_t { cohort, per_case };

/// "preprocess.register"
enum class Motion : std::uint8_t { none, rigid, affine };

template <class Enum>
using Choices = std::vector<std::pair<std::string, Enum>>;

// One for each enum. The argument only chooses among them.
inline Choices<Backend> choices_of(Backend /*any*/) {
    using enum Backend;
    return {{"reference", reference}, {"cpu", cpu}, {"cuda", cuda}};
}

inline Choices<Design> choices_of(Design /*any*/) {
    using enum Design;
    return {{"cohort", cohort}, {"per_case", per_case}};
}

inline Choices<Motion> choices_of(Motion /*any*/) {
    using enum Motion;
    return {{"none", none}, {"rigid", rigid}, {"affine", affine}};
}

inline Choices<habitat::Baseline> choices_of(habitat::Baseline /*any*/) {
    using enum habitat::Baseline;
    return {
        {"region", region}, {"foreground", foreground}, {"image", image}, {"reference", reference}};
}

inline Choices<filters::Interpolation> choices_of(filters::Interpolation /*any*/) {
    using enum filters::Interpolation;
    return {{"linear", linear}, {"nearest", nearest}, {"bspline", bspline}};
}

inline Choices<windowing::WindowShape> choices_of(windowing::WindowShape /*any*/) {
    using enum windowing::WindowShape;
    return {{"xy", xy}, {"xz", xz}, {"yz", yz}};
}

inline Choices<windowing::Padding> choices_of(windowing::Padding /*any*/) {
    using enum windowing::Padding;
    return {{"symmetric", symmetric}, {"zero", zero}, {"none", none}};
}

inline Choices<windowing::LevelMode> choices_of(windowing::LevelMode /*any*/) {
    using enum windowing::LevelMode;
    return {{"full", full}, {"bin_width", bin_width}, {"bin_count", bin_count}, {"linear", linear}};
}

inline Choices<som::ScalingMethod> choices_of(som::ScalingMethod /*any*/) {
    using enum som::ScalingMethod;
    return {{"robust", robust},
            {"zscore", zscore},
            {"minmax", minmax},
            {"none", none},
            {"coherence", coherence}};
}

inline Choices<habitat::Balance> choices_of(habitat::Balance /*any*/) {
    using enum habitat::Balance;
    return {{"voxels", voxels}, {"cases", cases}};
}

inline Choices<habitat::Assign> choices_of(habitat::Assign /*any*/) {
    using enum habitat::Assign;
    return {{"unit", unit}, {"centroid", centroid}};
}

inline Choices<habitat::Method> choices_of(habitat::Method /*any*/) {
    using enum habitat::Method;
    return {{"som_ward", som_ward}, {"kmeans", kmeans}, {"gmm", gmm}};
}

inline Choices<som::Mode> choices_of(som::Mode /*any*/) {
    using enum som::Mode;
    return {{"batch", batch}, {"online", online}};
}

inline Choices<som::LatticeShape> choices_of(som::LatticeShape /*any*/) {
    using enum som::LatticeShape;
    return {{"square", square}, {"hexagonal", hexagonal}};
}

inline Choices<som::Distance> choices_of(som::Distance /*any*/) {
    using enum som::Distance;
    return {{"euclidean", euclidean}, {"manhattan", manhattan}, {"tanimoto", tanimoto}};
}

inline Choices<som::Neighborhood> choices_of(som::Neighborhood /*any*/) {
    using enum som::Neighborhood;
    return {{"gaussian", gaussian}, {"bubble", bubble}, {"mexican_hat", mexican_hat}};
}

inline Choices<som::Decay> choices_of(som::Decay /*any*/) {
    using enum som::Decay;
    return {{"linear", linear}, {"exponential", exponential}};
}

inline Choices<som::Start> choices_of(som::Start /*any*/) {
    using enum som::Start;
    return {{"pca", pca}, {"samples", samples}, {"random", random}};
}

inline Choices<clustering::Weighting> choices_of(clustering::Weighting /*any*/) {
    using enum clustering::Weighting;
    return {{"hits", hits}, {"none", none}};
}

inline Choices<clustering::SmallPieces> choices_of(clustering::SmallPieces /*any*/) {
    using enum clustering::SmallPieces;
    return {{"merge", merge}, {"mark", mark}};
}

inline Choices<haralick::Aggregation> choices_of(haralick::Aggregation /*any*/) {
    Choices<haralick::Aggregation> choices;
    for (const std::string_view name : haralick::aggregation_names) {
        choices.emplace_back(name, static_cast<haralick::Aggregation>(choices.size()));
    }
    return choices;
}

template <class Enum>
std::string name_of(Enum value) {
    const Choices<Enum> choices = choices_of(value);
    return std::ranges::find(choices, value, &Choices<Enum>::value_type::second)->first;
}

/// Unset for another word, such as "auto".
template <class Enum>
std::optional<Enum> choice_named(const std::string& name) {
    const Choices<Enum> choices = choices_of(Enum{});
    const auto found = std::ranges::find(choices, name, &Choices<Enum>::value_type::first);
    return found == choices.end() ? std::nullopt : std::optional(found->second);
}

template <class Enum>
std::vector<std::string> names_of(const std::vector<std::string>& further = {}) {
    std::vector<std::string> names;
    std::ranges::transform(choices_of(Enum{}), std::back_inserter(names),
                           &Choices<Enum>::value_type::first);
    names.insert(names.end(), further.begin(), further.end());
    return names;
}

}  // namespace chasm::pipeline
