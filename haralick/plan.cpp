#include "haralick/plan.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/portable_math.hpp"

namespace chasm::haralick {
namespace {

std::vector<int> totals_for(const std::vector<Feature>& features) {
    std::set<int> totalled;
    const auto use = [&](Feature feature) {
        totalled.insert(static_cast<int>(canonical(feature)));
        return 1.0;
    };
    for (const Feature feature : features) {
        // A formula tells what it reads by reading it.
        declaration_of(feature).from == From::derived ? derived_value(feature, use, 1)
                                                      : use(feature);
    }
    return {totalled.begin(), totalled.end()};
}

Needs needs_of(const std::vector<int>& totalled, const std::vector<int>& columns) {
    const auto any_from = [&](From from) {
        return std::ranges::any_of(
            totalled, [=](int feature) { return declarations.at(feature).from == from; });
    };
    Needs needs{any_from(From::moments),
                any_from(From::cluster),
                any_from(From::joint) || any_from(From::information),
                any_from(From::sum),
                any_from(From::difference),
                any_from(From::information)};
    for (int index = 0; index < weighted_feature_count; ++index) {
        needs.weighted |= std::ranges::count(totalled, static_cast<int>(weighted_feature(index)))
                          << index;
    }
    for (const int feature : columns) {
        needs.derived |= derived_features & (std::uint64_t{1} << feature);
    }
    return needs;
}

PairBox pair_box(Index3 offset, Index3 window) {
    return {{std::max(-offset.x, 0), std::max(-offset.y, 0), std::max(-offset.z, 0)},
            window - Index3{std::abs(offset.x), std::abs(offset.y), std::abs(offset.z)},
            offset};
}

}  // namespace

Plan::Plan(const LevelImage& image, const Settings& settings)
    : window(settings), totalled(totals_for(settings.features)) {
    const bool cube = settings.shape == WindowShape::cube;
    const LevelRange range = levels_in_use(image, window);
    const std::int64_t span = range.highest - range.lowest;
    origin = static_cast<std::int32_t>(range.lowest + (span + 1) / 2);

    for (const Feature feature : settings.features) {
        columns.push_back(static_cast<int>(canonical(feature)));
    }
    recipe.window = {settings.side, settings.side, cube ? settings.side : 1};
    recipe.needs = needs_of(totalled, columns);
    recipe.step = image.step;
    recipe.symmetric = settings.symmetric;
    recipe.merged = settings.merged;
    recipe.count_products =
        !settings.merged && settings.side <= (cube ? max_product_cube : max_product_window);
    recipe.direct_moments = recipe.count_products && settings.symmetric;
    recipe.level_count = static_cast<float>(image.level_count);
    recipe.near_origin = std::clamp(origin, -(1 << 20), 1 << 20);
    recipe.far_origin = static_cast<float>(origin - recipe.near_origin);
    recipe.weight_table_size = static_cast<int>(span + 1);

    for (const Index3 step : settings.steps) {
        directions.push_back(
            pair_box(to_window_axes(settings.distance * step, settings.shape), recipe.window));
    }
    weights.resize(recipe.direct_moments ? 1 : weighted_feature_count * (span + 1));
    direct_weights.resize(recipe.direct_moments ? weighted_feature_count * (span + 1) : 1);
    for (int index = 0; index < weighted_feature_count; ++index) {
        const Feature feature = weighted_feature(index);
        for (int d = 0; d <= span && recipe.needs.weight(index); ++d) {
            const std::int64_t at = index * (span + 1) + d;
            if (recipe.direct_moments) {
                direct_weights[at] =
                    pair_weight(feature, static_cast<float>(d), recipe.level_count);
            } else {
                weights[at] = std::llrint(
                    weight_unit *
                    pair_weight<double>(feature, d, static_cast<double>(image.level_count)));
            }
        }
    }
    most_pairs = voxel_count(recipe.window) * (settings.merged ? std::ssize(directions) : 1);
    logs.resize(2 * most_pairs + 1);
    for (int count = 1; count < std::ssize(logs); ++count) {
        logs[count] = std::llrint(log_unit * portable::log2(count));
    }
}

}  // namespace chasm::haralick
