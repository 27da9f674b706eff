#include "habitat/foreign_tissue.hpp"

#include <fmt/format.h>

#include "core/morphology.hpp"
#include "core/quantile.hpp"
#include "habitat/upright.hpp"

namespace chasm::habitat {
namespace {

/// Halfway from fat to fluid.
constexpr double lowest_hu = -45;
/// Bone lies above both, and a tumor that enhances strongly only above the first.
constexpr double highest_hu = 200;
constexpr double most_above_median_hu = 150;
/// More than this is no slip of the contour, but the lesion: a lipoma, ground glass or an osteoma.
constexpr double most_foreign_share = 1.0 / 3;

/// By the region's mean in 3 x 3 pixels, since noise takes single voxels beyond the limits.
Mask foreign_voxels(const Mask& region, const Volume<double>& values, Index3 reach) {
    std::vector<float> sample;
    for_each_in(region, region.box(), [&](Index3 at, std::int64_t /*index*/) {
        sample.push_back(static_cast<float>(values[at]));
    });
    const double highest = std::max(highest_hu, quantile_of(sample, 0.5) + most_above_median_hu);
    Mask foreign(region.size());
    for_each_in(region, region.box(), [&](Index3 at, std::int64_t /*index*/) {
        if (values[at] >= lowest_hu && values[at] <= highest) {
            return;
        }
        double sum = 0;
        int count = 0;
        for_each_voxel(clipped(grown({at, {1, 1, 1}}, reach), region.size()), [&](Index3 near) {
            sum += region[near] != 0 ? values[near] : 0;
            count += region[near] != 0 ? 1 : 0;
        });
        foreign[at] = sum < lowest_hu * count || sum > highest * count ? 1 : 0;
    });
    return foreign;
}

}  // namespace

void drop_foreign_tissue(PreparedCase& working, const Settings& settings, const Context& context) {
    for (std::size_t channel = 0; channel < working.channels.size(); ++channel) {
        const Channel& wanted = settings.channels[channel];
        if (!wanted.preprocess.drops_foreign_tissue || wanted.modality != Modality::ct) {
            continue;
        }
        const int across = Upright(working.grid, wanted).stored_axis(2);
        const Index3 reach{across != 0, across != 1, across != 2};
        const PreparedChannel& own = working.channels[channel];
        const auto size_of = [](const Mask& mask) {
            return static_cast<double>(count_region(mask, mask.box()));
        };
        const Mask foreign = foreign_voxels(working.region, own.values, reach);
        const double all = size_of(working.region);
        // The pixels around them are partly of them.
        Mask rest = dilated(foreign, reach);
        std::ranges::transform(working.region.values(), rest.values(), rest.values().begin(),
                               [](bool inside, bool dropped) { return inside && !dropped; });
        if (size_of(foreign) > most_foreign_share * all || size_of(rest) == 0) {
            context.warn(fmt::format(
                "{}: {:.0f}% of the region is fat, air or bone, which so counts as the lesion and "
                "may form a habitat; if it is not, correct the mask, or set {}",
                own.name, 100 * size_of(foreign) / all, key_in(wanted, "preprocess.range")));
            continue;
        }
        const double share = 1 - size_of(rest) / all;
        working.region = std::move(rest);
        working.lost_share += share * (1 - working.lost_share);
        if (share > most_missing_share) {
            context.warn(fmt::format(
                "{}: {:.0f}% of the region is fat, air or bone, or borders on it, and is left out; "
                "if that is part of the lesion, set {} to null",
                own.name, 100 * share, key_in(wanted, "preprocess.range")));
        }
    }
}

}  // namespace chasm::habitat
