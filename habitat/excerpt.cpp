#include "habitat/excerpt.hpp"

#include <deque>
#include "habitat/normalization.hpp"

namespace chasm::habitat {

PlacedCase excerpt_of(PlacedCase subject, const Settings& settings, const Context& context) {
    const Image first = subject.channels.front();
    const filters::Respaced working = working_grid(subject, settings);
    subject.rescalings = whole_image_rescalings(subject, settings, context);

    // A spline feels the edge of its image this far in.
    constexpr Index3 reach{8, 8, 8};
    const Box needed = clipped(
        grown(subject.region_box, needed_source_margin(first.grid, subject.region_box, settings)),
        first.grid.size);
    const auto with_reach = [&](const Box& box, Index3 size) {
        const Box wide = clipped(grown(box, reach), size);
        // An even start keeps the odd slices odd.
        const Index3 odd{wide.start.x % 2, wide.start.y % 2, wide.start.z % 2};
        return Box{wide.start - odd, wide.size + odd};
    };
    const Box own = with_reach(needed, first.grid.size);
    const auto parts = std::make_shared<std::deque<Volume<double>>>();
    for (Image& image : subject.channels) {
        const filters::IndexMap map = map_onto(first, image);
        const Box under = filters::mapped_box(needed, map, image.grid.size);
        const bool is_alike = image.grid.size == first.grid.size &&
                              map.matrix == filters::IndexMap{}.matrix &&
                              map.offset == filters::IndexMap{}.offset;
        const Box box = is_alike ? own : with_reach(under, image.grid.size);
        context.hold(8 * voxel_count(box.size) * (1 + std::ssize(image.series.volumes)));
        image.has_fractions = !image.is_whole();
        image.stored_type = image.stored_type.value_or(image.values.type());
        image.values = parts->emplace_back(image.values.cropped(box));
        for (ImageView& volume : image.series.volumes) {
            volume = parts->emplace_back(volume.cropped(box));
        }
        image.grid = part_of(image.grid, box);
    }
    const filters::IndexMap to_part = filters::IndexMap{}.into(own);
    subject.working = {working.grid, working.to_source.then(to_part)};
    subject.to_drawn = to_part.inverse().then(subject.to_drawn);
    subject.region_box.start = subject.region_box.start - own.start;
    subject.reference_box.start = subject.reference_box.start - own.start;
    subject.owner = parts;
    return subject;
}

}  // namespace chasm::habitat
