#include "haralick/maps.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/error.hpp"
#include "haralick/backends.hpp"
#include "haralick/formulas/totals.hpp"
#include "haralick/plan.hpp"

namespace chasm::haralick {
namespace {

std::unique_ptr<FeatureMapper> make_family_mapper(const MapSource& source, const Window& window,
                                                  std::span<const int> features,
                                                  const Execution& execution) {
    Settings settings{window, {}};
    if (!window.offsets.empty()) {
        validate(window);
        settings.distance = 1;
        settings.steps = offsets_at(std::exchange(settings.offsets, {}), window.shape);
    }
    for (const int feature : features) {
        settings.features.push_back(declarations.at(feature).feature);
    }
    return make_feature_mapper(source.levels, settings, execution);
}

/// It has each of IBSI's values once, under the later of two names.
bool is_in_pyradiomics(Feature feature) {
    return static_cast<int>(feature) < feature_count && feature != Feature::dissimilarity &&
           feature != Feature::sum_variance;
}

windowing::Nature nature_of(const Declaration& row) {
    using enum windowing::Nature;
    if (row.from >= From::joint && row.from <= From::information) {
        return counting;
    }
    return row.feature == Feature::pair_mean || row.feature == Feature::joint_average ||
                   row.feature == Feature::sum_average
               ? brightness
               : texture;
}

}  // namespace

void validate(const Settings& settings) {
    windowing::validate(settings);
    expect(settings.offsets.empty(), "offsets have become steps");
    if (settings.features.empty() || settings.features.size() > declared_count) {
        throw UsageError(
            fmt::format(R"("features" must name from 1 to {} features)", declared_count));
    }
}

std::unique_ptr<FeatureMapper> make_feature_mapper(const LevelImage& image,
                                                   const Settings& settings,
                                                   const Execution& execution) {
    validate(settings);
    levels_in_use(image, settings);
    switch (execution.backend) {
        case Backend::reference:
            return make_reference_mapper(image, settings);
        case Backend::cuda:
            return make_cuda_mapper(image, settings, execution);
        default:
            return make_cpu_mapper(image, settings, execution.threads);
    }
}

std::vector<float> compute_features(const LevelImage& image, const Settings& settings,
                                    const Execution& execution) {
    const Box box = image.region.box();
    std::vector<float> rows(count_region(image.region, box) * settings.features.size());
    make_feature_mapper(image, settings, execution)->compute(box, rows);
    return rows;
}

bool averages_exactly(Feature feature) {
    return fraction_slot(static_cast<int>(feature)) < 0 &&
           declaration_of(feature).from != From::derived;
}

Family co_occurrence_family() {
    const std::array<std::vector<std::string_view>, 4> sets{
        {{"chasm", "ibsi", "glcm"}, {"ibsi", "glcm"}, {"pair"}, {}}};
    Family family{
        "co_occurrence",
        1,
        {},
        [](const Window& window) { return Reach{window.masked ? Index3{} : window.reach()}; },
        make_family_mapper};
    for (const Declaration& row : declarations) {
        std::vector<std::string_view> own = sets.at(static_cast<int>(row.set));
        if (is_in_pyradiomics(row.feature)) {
            own.emplace_back("pyradiomics");
        }
        // Derived features know the value of a level, so rounding does not change their unit.
        family.features.push_back(
            {row.name, row.from == From::derived ? Input::any_levels : Input::exact_levels, own,
             averages_exactly(row.feature), nature_of(row)});
    }
    return family;
}

}  // namespace chasm::haralick
