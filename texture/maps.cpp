#include "texture/maps.hpp"

#include "core/error.hpp"
#include "texture/backends.hpp"
#include "texture/caveats.hpp"
#include "windowing/gather.hpp"

namespace chasm::texture {
namespace {

std::unique_ptr<FeatureMapper> make_family_mapper(const MapSource& source, const Window& window,
                                                  std::span<const int> features,
                                                  const Execution& execution) {
    validate(window);
    levels_in_use(source.levels, window);
    for (const int feature : features) {
        const Declaration& row = declarations().at(feature);
        expect(row.has_map() && std::ranges::count(features, feature) == 1,
               "each feature has a map, and comes once");
        expect(row.group != Group::values || !source.values.values().empty(),
               "first-order features have the values");
    }
    switch (execution.backend) {
        case Backend::reference:
            return make_reference_mapper(source, window, features);
        case Backend::cuda:
            return make_cuda_mapper(source, window, features, execution);
        default:
            return make_cpu_mapper(source, window, features, execution.threads);
    }
}

/// A window that is not flat has a voxel that differs from its neighbors, so that its coarseness
/// hardly exceeds this.
constexpr double coarseness_ceiling = 2;

}  // namespace

windowing::Family texture_family() {
    using namespace windowing;
    Family family{
        "texture",
        1,
        {},
        [](const Window& window) { return Reach{window.masked ? Index3{} : window.reach()}; },
        make_family_mapper,
        caveats_about};
    for (const Declaration& row : declarations()) {
        if (!row.has_map()) {
            break;
        }
        const bool of_values = row.group == Group::values;
        const bool capped = row.group == Group::tones && row.statistic == of_tones::coarseness;
        family.features.push_back({.name = row.name,
                                   .input = of_values ? Input::any_levels : Input::exact_levels,
                                   .sets = {row.sets.front(), "pyradiomics"},
                                   .nature = row.nature,
                                   .takes_values = of_values,
                                   .takes_distance = false,
                                   .ceiling = capped ? coarseness_ceiling : INFINITY});
    }
    return family;
}

}  // namespace chasm::texture
