#pragma once

// What configs and artifacts call the values of enums.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "habitat/adaptation.hpp"
#include "habitat/study.hpp"

namespace chasm::pipeline {

using habitat::Design;

/// "report.pictures"
enum class Pictured : std::uint8_t { near, wide, none };

/// "preprocess.register"
enum class Motion : std::uint8_t { none, rigid, affine };

template <class Enum>
using Choices = std::vector<std::pair<std::string, Enum>>;

template <class Enum>
Choices<Enum> spelled(std::initializer_list<Enum> values, std::string_view names) {
    Choices<Enum> choices;
    for (const Enum value : values) {
        const std::size_t end = std::min(names.find(", "), names.size());
        choices.emplace_back(names.substr(0, end), value);
        names.remove_prefix(std::min(end + 2, names.size()));
    }
    return choices;
}

// One for each enum, whose values are spelled as in the code. The argument only chooses among them.
#define CHASM_CHOICES(Enum, ...)                           \
    inline Choices<Enum> choices_of(Enum /*any*/) {        \
        using enum Enum;                                   \
        return spelled<Enum>({__VA_ARGS__}, #__VA_ARGS__); \
    }
CHASM_CHOICES(Backend, reference, cpu, cuda)
CHASM_CHOICES(Design, cohort, per_case)
CHASM_CHOICES(Motion, none, rigid, affine)
CHASM_CHOICES(habitat::Modality, ct, pet, mr, adc, other)
CHASM_CHOICES(habitat::Baseline, region, foreground, image, reference)
CHASM_CHOICES(filters::Interpolation, linear, nearest, bspline)
CHASM_CHOICES(windowing::WindowShape, xy, xz, yz)
CHASM_CHOICES(windowing::Padding, symmetric, zero, none)
CHASM_CHOICES(windowing::LevelMode, full, bin_width, bin_count, linear)
CHASM_CHOICES(som::ScalingMethod, robust, zscore, minmax, none, coherence)
CHASM_CHOICES(habitat::Balance, voxels, cases)
CHASM_CHOICES(habitat::Assign, unit, centroid)
CHASM_CHOICES(habitat::Method, som_ward, kmeans, gmm, adaptive, thresholds)
CHASM_CHOICES(habitat::KineticMap, peak_enhancement, time_to_peak, wash_in, wash_out, area,
              early_enhancement, signal_enhancement_ratio)
CHASM_CHOICES(habitat::Verdict, unknown, one, distinct, continuum)
CHASM_CHOICES(som::Mode, batch, online)
CHASM_CHOICES(som::LatticeShape, square, hexagonal)
CHASM_CHOICES(som::Distance, euclidean, manhattan, tanimoto)
CHASM_CHOICES(som::Sampling, all, growing)
CHASM_CHOICES(som::Neighborhood, gaussian, bubble, mexican_hat)
CHASM_CHOICES(som::Decay, linear, exponential)
CHASM_CHOICES(som::Start, pca, samples, random)
CHASM_CHOICES(clustering::Weighting, hits, none)
CHASM_CHOICES(clustering::SmallPieces, merge, mark)
CHASM_CHOICES(Pictured, near, wide, none)
CHASM_CHOICES(filters::Alignment, centre, corner)
CHASM_CHOICES(filters::FilterType, mean, log, laws, gabor, wavelet, simoncelli, gradient, square,
              squareroot, logarithm, exponential)
CHASM_CHOICES(filters::Border, mirror, zero, nearest, periodic)
CHASM_CHOICES(filters::Pooling, none, max, mean)
CHASM_CHOICES(habitat::RangeMode, absolute, relative, sigma)
CHASM_CHOICES(habitat::Conventions, ibsi, pyradiomics)
#undef CHASM_CHOICES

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
