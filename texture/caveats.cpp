#include "texture/caveats.hpp"

#include <fmt/format.h>

namespace chasm::texture {
namespace {

bool counts_sizes(int feature) {
    const Group group = declarations()[feature].group;
    return group == Group::runs || group == Group::zones || group == Group::dependence;
}

bool weighs_levels(int feature) {
    const Declaration& row = declarations()[feature];
    return counts_sizes(feature)
               ? row.statistic >= of_sizes::low && row.statistic <= of_sizes::large_high
               : row.group == Group::tones && row.statistic == of_tones::busyness;
}

}  // namespace

std::vector<windowing::Caveat> caveats_about(const windowing::LevelImage& image,
                                             windowing::WindowShape plane,
                                             std::span<const int> features) {
    if (std::ranges::none_of(features, counts_sizes) &&
        std::ranges::none_of(features, weighs_levels)) {
        return {};
    }
    const Index3 size = image.region.size();
    const Index3 step = step_at_angle(0, plane);
    const std::int64_t stride = linear_index(step, size);
    const std::int32_t* levels = image.levels.values().data();
    std::int64_t pairs = 0;
    std::int64_t equal = 0;
    std::int32_t lowest = 1;
    for_each_in(image.region, image.region.box(), [&](Index3 at, std::int64_t index) {
        lowest = std::min(lowest, levels[index]);
        if (is_inside(at + step, size) && image.region.values()[index + stride] != 0) {
            ++pairs;
            equal += levels[index] == levels[index + stride] ? 1 : 0;
        }
    });
    std::vector<windowing::Caveat> caveats;
    if (pairs >= 100 && 10 * equal < pairs && std::ranges::any_of(features, counts_sizes)) {
        caveats.push_back(
            {fmt::format("only {}% of its neighbors share a gray level, so nearly all runs have "
                         "length 1, and run, zone and dependence features mean little",
                         100 * equal / pairs),
             "wider bins"});
    }
    if (lowest < 1 && std::ranges::any_of(features, weighs_levels)) {
        caveats.push_back(
            {fmt::format("its gray levels reach down to {}, but the low and high gray level "
                         "emphases and busyness assume levels from 1",
                         lowest),
             "bins that start at or below its lowest value"});
    }
    return caveats;
}

}  // namespace chasm::texture
