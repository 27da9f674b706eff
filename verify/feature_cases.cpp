#include "verify/feature_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>

#include "haralick/maps.hpp"
#include "haralick/table.hpp"
#include "verify/pairwise.hpp"
#include "verify/same_bits.hpp"

namespace chasm::verify {
namespace {

using namespace haralick;
using windowing::LevelMode;
using windowing::LevelSettings;

std::vector<Feature> feature_choice(int choice) {
    using enum Feature;
    const std::array<std::vector<Feature>, 5> choices{
        all_features(),
        chasm_features(),
        {{information_correlation_2, inverse_variance}},
        {{sum_entropy, pair_skew}},
        {{correlation, difference_entropy, difference_average}}};
    return choices.at(choice);
}

std::vector<Index3> step_choice(int choice, WindowShape shape) {
    if (choice == 0) {
        return all_steps(shape);
    }
    if (choice == 1) {
        return {step_at_angle(225, shape), step_at_angle(90, shape)};
    }
    return {shape == WindowShape::cube ? Index3{-1, 1, -1} : step_at_angle(180, shape)};
}

FeatureCase feature_combination(const std::vector<int>& row) {
    const auto shape = static_cast<WindowShape>(row[0]);
    const bool cube = shape == WindowShape::cube;
    const int window = (cube ? std::array{3, 5, 7, 7} : std::array{3, 5, 9, 13}).at(row[1]);
    // The last is smaller than any window.
    constexpr std::array<Index3, 3> sizes{{{9, 6, 3}, {35, 3, 2}, {2, 2, 1}}};
    constexpr std::array<LevelSettings, 5> levels{{{LevelMode::full},
                                                   {LevelMode::bin_width, 12, -5},
                                                   {LevelMode::bin_width, 2.5, 0, true},
                                                   {LevelMode::bin_count, 0, 0, false, 16},
                                                   {LevelMode::linear, 0, 0, false, 256}}};
    return {fmt::format("options_{}", fmt::join(row, "")),
            static_cast<Pattern>(row[2]),
            sizes.at(row[3]),
            static_cast<RegionKind>(row[4]),
            {{window, std::array{1, 2, window - 1}.at(row[5]), shape, step_choice(row[6], shape),
              row[7] == 0, static_cast<Padding>(row[8]), row[9] == 1, row[12] == 1},
             feature_choice(row[10])},
            levels.at(row[11])};
}

std::vector<FeatureCase> feature_edge_cases() {
    using enum Pattern;
    constexpr std::array<const char*, pattern_count> names{
        "noise", "near_top", "ct", "ties", "flat", "holes", "extremes", "spikes"};
    std::vector<FeatureCase> cases;
    const auto add = [&](Pattern pattern, Index3 size, RegionKind region, int window,
                         bool symmetric) -> haralick::Settings& {
        const WindowShape shape = size.z > 1 ? WindowShape::cube : WindowShape::xy;
        cases.push_back(
            {fmt::format("{}_{}x{}x{}_window{}{}", names.at(static_cast<int>(pattern)), size.x,
                         size.y, size.z, window, symmetric ? "" : "_asymmetric"),
             pattern,
             size,
             region,
             {{window, 1, shape, all_steps(shape), symmetric}, all_features()}});
        return cases.back().settings;
    };
    for (const bool symmetric : {true, false}) {
        for (int pattern = 0; pattern < pattern_count; ++pattern) {
            add(static_cast<Pattern>(pattern), {12, 10, 1}, RegionKind::whole, symmetric ? 11 : 7,
                symmetric);
            add(static_cast<Pattern>(pattern), {38, 33, 1}, RegionKind::centre_line, 31, symmetric);
        }
        for (const Pattern pattern : {full_range_noise, extremes, flat, spikes}) {
            add(pattern, {108, 101, 1}, RegionKind::centre_line, max_window_2d, symmetric)
                .steps.resize(2);
            add(pattern, {28, 21, 21}, RegionKind::centre_line, max_window_3d, symmetric).steps = {
                {1, 0, 0}, {-1, 1, 1}};
        }
        // Several tiles each way.
        add(ct_like, {131, 53, 1}, RegionKind::whole, 3, symmetric);
        add(full_range_noise, {67, 41, 1}, RegionKind::ragged, 5, symmetric).masked = true;
        add(holes, {70, 50, 1}, RegionKind::islands, 13, symmetric).padding = Padding::none;
        add(few_levels, {1, 1, 1}, RegionKind::whole, 3, symmetric).padding = Padding::none;
    }
    for (int window = 3; window <= 11; window += 2) {
        add(few_levels, {9, 5, 1}, RegionKind::ragged, window, true).masked = true;
    }
    // Merged: sums past 64 bits, counts past 16, and keys in and beyond a GPU's shared memory.
    for (const bool symmetric : {true, false}) {
        const auto merge = [&](haralick::Settings& settings) {
            settings.merged = true;
            cases.back().name += "_merged";
        };
        for (int pattern = 0; pattern < pattern_count; ++pattern) {
            merge(add(static_cast<Pattern>(pattern), {7, 4, 3}, RegionKind::ragged, 5, symmetric));
        }
        for (const Pattern pattern : {extremes, flat}) {
            merge(add(pattern, {3, 21, 21}, RegionKind::centre_line, max_window_3d, symmetric));
        }
        merge(add(full_range_noise, {70, 5, 1}, RegionKind::whole, 3, symmetric));
        merge(add(few_levels, {70, 50, 1}, RegionKind::islands, 5, symmetric));
        add(few_levels, {70, 50, 1}, RegionKind::ragged, 13, symmetric).masked = true;
    }
    // Without the information features, the smallest windows have a GPU kernel of their own.
    for (int pattern = 0; pattern < pattern_count; ++pattern) {
        for (const auto& [window, slices] : {std::pair{3, 1}, {5, 1}, {3, 2}}) {
            haralick::Settings& settings = add(static_cast<Pattern>(pattern), {8, 6, slices},
                                               RegionKind::ragged, window, true);
            settings.masked = (pattern + slices) % 2 == 0;
            std::erase(settings.features, Feature::information_correlation_1);
            std::erase(settings.features, Feature::information_correlation_2);
        }
    }
    return cases;
}

double tolerance(Feature feature, std::span<const float> exact) {
    const auto exact_value = [&](Feature other) -> double {
        return exact[static_cast<int>(other)];
    };
    double scale = 0;
    switch (feature) {
        using enum Feature;
        case information_correlation_2:
            return 1e-3;
        case cluster_shade:
            scale = std::pow(exact_value(sum_variance), 1.5);
            break;
        case autocorrelation:
            scale = exact_value(joint_variance);
            break;
        case sum_average:
        case joint_average:
        case joint_entropy:
        case sum_entropy:
        case difference_entropy:
        case correlation:
        case pair_mean:
        case pair_roughness:
        case pair_grain:
        case pair_skew:
        case information_correlation_1:
            scale = 1;
            break;
        default:
            break;
    }
    return 1e-5 * (std::abs(exact_value(feature)) + scale);
}

}  // namespace

LevelImage FeatureCase::level_image() const {
    return assign_levels(make_image(pattern, size, 1), make_region(region, size, 1), levels,
                         settings.reach());
}

std::vector<float> FeatureCase::compute(const Execution& execution) const {
    return compute_features(level_image(), settings, execution);
}

const std::vector<FeatureCase>& feature_cases() {
    static const std::vector<FeatureCase> cases = [] {
        std::vector<FeatureCase> all = feature_edge_cases();
        for (const std::vector<int>& row :
             pairwise_rows({4, 4, pattern_count, 3, 3, 3, 3, 2, 3, 2, 5, 5, 2})) {
            all.push_back(feature_combination(row));
        }
        return all;
    }();
    return cases;
}

void require_accurate(std::span<const float> rows, const std::vector<Feature>& features,
                      std::span<const float> exact) {
    expect(rows.size() / features.size() == exact.size() / declared_count,
           "both have the same voxels");
    for (std::size_t at = 0; at < rows.size(); ++at) {
        const std::size_t voxel = at / features.size();
        const Feature feature = features[at % features.size()];
        const std::span<const float> exact_row =
            exact.subspan(voxel * declared_count, declared_count);
        const double expected = exact_row[static_cast<int>(feature)];
        if (std::isnan(expected)
                ? !std::isnan(rows[at])
                : !(std::abs(rows[at] - expected) <= tolerance(feature, exact_row))) {
            throw Error(fmt::format("{} of voxel {} is {} instead of {}", feature_name(feature),
                                    voxel, rows[at], expected));
        }
    }
}

void check_against_reference(const FeatureCase& test, const Execution& execution) {
    FeatureCase complete = test;
    complete.settings.features = all_features();
    in_context(test.name, [&] {
        require_accurate(test.compute(execution), test.settings.features,
                         complete.compute({Backend::reference}));
    });
}

void check_same_bits_as_cpu(const FeatureCase& test, const Execution& execution) {
    in_context(test.name, [&] {
        require_same_bits("features", test.compute(execution), test.compute({Backend::cpu}));
    });
}

}  // namespace chasm::verify
