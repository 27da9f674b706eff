#include "verify/self_check.hpp"

#include "core/error.hpp"
#include "verify/feature_cases.hpp"
#include "verify/filter_cases.hpp"
#include "verify/som_cases.hpp"
#include "verify/texture_cases.hpp"

namespace chasm::verify {
namespace {

template <class Check>
void for_each_short_case(const Check& check) {
    in_context("its self-check failed", [&] {
        FeatureCase features{"small windows", Pattern::ct_like, {20, 9, 1}, RegionKind::ragged};
        features.settings.side = 5;
        check(features);
        features.settings.features = haralick::all_features();
        check(features);
        features.name = "merged directions";
        features.size = {7, 3, 1};
        features.settings.merged = true;
        check(features);
        features.name = "cubes";
        features.size = {3, 2, 2};
        features.settings = {{.side = 3, .shape = haralick::WindowShape::cube}};
        features.settings.steps = haralick::all_steps(features.settings.shape);
        check(features);
        features.settings = {{}, haralick::all_features()};
        features.name = "large windows";
        features.size = {9, 2, 1};
        features.settings.side = 13;
        check(features);

        check(TextureCase{
            "other families", Pattern::few_levels, {9, 4, 1}, RegionKind::ragged, {.side = 3}});

        FilterCase filters{"filters and regions",
                           Pattern::few_levels,
                           {40, 3, 1},
                           RegionKind::ragged,
                           {4, 1, 1, 0.5}};
        filters.matrices.steps = {{1, 0, 0}};
        check(filters);

        SomCase map{"batch training", Cloud::blobs, 100, 16};
        map.settings.lattice = {5, 7};
        map.settings.epochs = 2;
        check(map);
        map.settings.lattice = {8, 9};
        check(map);
        SomCase narrow{"four features", Cloud::blobs, 100, 4, map.settings};
        check(narrow);
        map.name = "online training";
        map.samples = 20;
        map.settings.mode = som::Mode::online;
        check(map);
    });
}

}  // namespace

void check_against_reference(const Execution& execution) {
    for_each_short_case([&](const auto& test) { check_against_reference(test, execution); });
}

void check_same_bits_as_cpu(const Execution& execution) {
    for_each_short_case([&](const auto& test) { check_same_bits_as_cpu(test, execution); });
}

}  // namespace chasm::verify
