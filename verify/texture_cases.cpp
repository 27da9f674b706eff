#include "verify/texture_cases.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "texture/maps.hpp"
#include "verify/pairwise.hpp"
#include "verify/same_bits.hpp"

namespace chasm::verify {
namespace {

using windowing::LevelMode;
using windowing::Padding;
using windowing::WindowShape;

int map_count() {
    return static_cast<int>(
        std::ranges::count_if(texture::declarations(), &texture::Declaration::has_map));
}

TextureCase texture_combination(const std::vector<int>& row) {
    const auto shape = static_cast<WindowShape>(row[0]);
    const bool cube = shape == WindowShape::cube;
    constexpr std::array<Index3, 3> sizes{{{7, 5, 3}, {19, 3, 2}, {2, 2, 1}}};
    constexpr std::array<windowing::LevelSettings, 3> levels{
        {{LevelMode::full},
         {LevelMode::bin_width, 12, -5},
         {LevelMode::bin_count, 0, 0, false, 4}}};
    // The last is more than a batch, and has steps that jump.
    const std::array<std::vector<Index3>, 3> steps{
        all_steps(shape), std::vector{step_at_angle(225, shape), step_at_angle(90, shape)},
        offsets_at({2}, shape)};
    const std::array<std::vector<int>, 3> offsets{{{}, {2}, {1, 2}}};
    return {
        fmt::format("options_{}", fmt::join(row, "")),
        static_cast<Pattern>(row[2]),
        sizes.at(row[3]),
        static_cast<RegionKind>(row[4]),
        {(cube ? std::array{3, 3, 5} : std::array{3, 5, 9}).at(row[1]), 1, shape, steps.at(row[5]),
         true, static_cast<Padding>(row[6]), row[7] == 1, row[8] == 1, offsets.at(row[9])},
        levels.at(row[10])};
}

std::vector<TextureCase> texture_edge_cases() {
    using enum Pattern;
    std::vector<TextureCase> cases;
    const auto add = [&](Pattern pattern, Index3 size, RegionKind region,
                         int side) -> TextureCase& {
        const WindowShape shape = size.z > 1 ? WindowShape::cube : WindowShape::xy;
        cases.push_back(
            {fmt::format("edge{}_{}x{}x{}_window{}", cases.size(), size.x, size.y, size.z, side),
             pattern,
             size,
             region,
             {side, 1, shape, all_steps(shape)}});
        return cases.back();
    };
    for (const Pattern pattern : {few_levels, flat, near_top}) {
        add(pattern, {2, 101, 1}, RegionKind::centre_line, windowing::max_window_2d);
        add(pattern, {1, 21, 21}, RegionKind::centre_line, windowing::max_window_3d).window.merged =
            pattern != near_top;
        add(pattern, {9, 7, 7}, RegionKind::centre_line, 7);
    }
    add(full_range_noise, {33, 31, 1}, RegionKind::centre_line, 31);
    // Several tiles each way, lone voxels, and lines with gaps.
    add(ct_like, {131, 53, 1}, RegionKind::ragged, 3).levels = {LevelMode::bin_width, 8};
    for (const bool merged : {false, true}) {
        for (const Index3 size : {Index3{70, 30, 1}, {12, 9, 5}}) {
            windowing::Window& window =
                add(few_levels, size, RegionKind::islands, size.z > 1 ? 3 : 5).window;
            window.masked = true;
            window.merged = merged;
        }
    }
    // One feature, or a few: each group must do without the others.
    for (int first = 0; first < map_count(); ++first) {
        TextureCase& few = add(holes, {5, 3, 2}, RegionKind::ragged, 3);
        few.first = first;
        few.every = first < 4 ? 17 : map_count();
    }
    return cases;
}

}  // namespace

std::vector<int> TextureCase::features() const {
    std::vector<int> chosen;
    for (int feature = first; feature < map_count(); feature += every) {
        chosen.push_back(feature);
    }
    return chosen;
}

std::vector<float> TextureCase::compute(const Execution& execution) const {
    Volume<double> image = make_image(pattern, size, seed);
    const windowing::LevelImage image_levels =
        assign_levels(image, make_region(region, size, seed), levels, window.reach());
    // Fractions, which levels do not have.
    std::ranges::for_each(image.values(), [](double& value) { value /= 7; });
    const Mask& inside = image_levels.region;
    std::vector<float> rows(count_region(inside, inside.box()) * features().size());
    texture::texture_family()
        .make_mapper({inside, image_levels, image, image_levels.start, 2.5, 3}, window, features(),
                     execution)
        ->compute(inside.box(), rows);
    return rows;
}

const std::vector<TextureCase>& texture_cases() {
    static const std::vector<TextureCase> cases = [] {
        std::vector<TextureCase> all = texture_edge_cases();
        for (const std::vector<int>& row :
             pairwise_rows({4, 3, pattern_count, 3, 3, 3, 3, 2, 2, 3, 3})) {
            all.push_back(texture_combination(row));
        }
        return all;
    }();
    return cases;
}

void check_against_reference(const TextureCase& test, const Execution& execution) {
    const std::vector<float> found = test.compute(execution);
    const std::vector<float> exact = test.compute({Backend::reference});
    const std::vector<int> features = test.features();
    for (std::size_t at = 0; at < exact.size(); ++at) {
        if (!(std::abs(found[at] - exact[at]) <= 1e-5 * (std::abs(exact[at]) + 1e-3))) {
            throw Error(fmt::format("{}: {} of voxel {} is {} instead of {}", test.name,
                                    texture::declarations()[features[at % features.size()]].name,
                                    at / features.size(), found[at], exact[at]));
        }
    }
}

void check_same_bits_as_cpu(const TextureCase& test, const Execution& execution) {
    in_context(test.name, [&] {
        require_same_bits("features", test.compute(execution), test.compute({Backend::cpu}));
    });
}

}  // namespace chasm::verify
