#include "habitat/working_values.hpp"

#include <cmath>

namespace chasm::habitat {
namespace {

/// A gap around the region is its background, but one inside it is tissue that was not measured.
/// So what is interpolated from that one has no value either.
void spread_holes(Volume<double>& values, const ImageView& source, const filters::IndexMap& map,
                  const Box& box, const InRegion& in_region, int threads) {
    const Box under = filters::mapped_box(box, map, source.size());
    Volume<double> holes;
    for (const Box& chunk : raster_chunks(under, 1 << 13)) {
        const Volume<double> part = source.cropped(chunk);
        const auto is_finite = [](double value) { return std::isfinite(value); };
        for_each_voxel(std::ranges::all_of(part.values(), is_finite) ? Box{} : chunk,
                       [&](Index3 at) {
                           if (!is_finite(part[at - chunk.start]) && in_region(at)) {
                               if (holes.values().empty()) {
                                   holes = Volume<double>(under.size);
                               }
                               holes[at - under.start] = 1;
                           }
                       });
    }
    if (!holes.values().empty()) {
        const Volume<double> pull =
            filters::resample(holes, map.into(under), box, filters::Interpolation::linear, threads);
        std::ranges::transform(values.values(), pull.values(), values.values().begin(),
                               [](double value, double own) { return own > 0 ? NAN : value; });
    }
}

}  // namespace

Volume<double> rounded(Volume<double> values, bool truncates) {
    // The allowance keeps an exact half, whatever the order of its terms.
    std::ranges::transform(values.values(), values.values().begin(), [&](double value) {
        return truncates ? std::trunc(value + std::copysign(1e-9, value)) + 0.0
                         : std::floor(value + 0.5 + 1e-9);
    });
    return values;
}

Volume<double> interpolated(const Image& image, const filters::IndexMap& to_image,
                            const PreparedCase& working, const Preprocess& settings,
                            const std::optional<Rescaling>& first, const InRegion& in_region,
                            int threads) {
    const bool rounds = settings.round ? *settings.round : !to_image.lossless() && image.is_whole();
    const auto values_in = [&](const Box& part) {
        const Box box{working.box.start + part.start, part.size};
        // A spline's coefficients reach 30 voxels.
        const Box under = first ? clipped(grown(filters::mapped_box(box, to_image, image.grid.size),
                                                (to_image.lossless() ? 0 : 32) * Index3{1, 1, 1}),
                                          image.grid.size)
                                : Box{};
        Volume<double> rescaled = image.values.cropped(under);
        std::ranges::transform(rescaled.values(), rescaled.values().begin(),
                               first.value_or(Rescaling{}));
        const ImageView source = first ? ImageView(rescaled) : image.values;
        const filters::IndexMap map = to_image.into(under);
        Volume<double> values =
            filters::resample(source, map, box, settings.interpolation, threads);
        if (!map.lossless() && settings.interpolation != filters::Interpolation::nearest) {
            spread_holes(
                values, source, map, box, [&](Index3 at) { return in_region(under.start + at); },
                threads);
        }
        return rounds ? rounded(std::move(values), settings.truncate) : std::move(values);
    };
    return working.mosaic.filled(values_in);
}

}  // namespace chasm::habitat
